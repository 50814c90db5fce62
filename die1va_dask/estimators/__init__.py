"""The scikit-learn classes, and the table of method names."""
