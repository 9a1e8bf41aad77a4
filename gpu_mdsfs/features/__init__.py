"""Sequences to grouped columns, one module to a family."""
