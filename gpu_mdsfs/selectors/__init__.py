"""The sixteen column selectors of Yi 2022."""
