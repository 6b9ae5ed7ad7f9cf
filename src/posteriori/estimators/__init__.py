"""The public classes: scikit-learn classifiers over one pipeline."""
