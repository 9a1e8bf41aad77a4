"""Cross-validated predictions for many feature subsets at once, one module to a classifier."""
