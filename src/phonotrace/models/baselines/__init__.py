"""scikit-learn's classifiers, behind the same interface as the other models."""
