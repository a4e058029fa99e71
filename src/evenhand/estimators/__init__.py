"""scikit-learn estimators that repair before, during and after training."""
