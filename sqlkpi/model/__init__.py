"""Training and rules. The only scikit-learn import."""
