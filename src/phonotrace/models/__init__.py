"""Estimators on arrays, in scikit-learn's and hmmlearn's conventions."""
