"""scikit-learn estimators over the same library."""
