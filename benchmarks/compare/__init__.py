"""The estimators beside each other and their peers."""
