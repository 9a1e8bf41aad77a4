"""Files in and out, with one reader for each kind."""
