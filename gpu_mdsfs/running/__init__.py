"""Long runs: output folders, checkpoints, progress, and where jobs execute."""
