"""Folds, metrics, the nested estimate and the statistics around it."""
