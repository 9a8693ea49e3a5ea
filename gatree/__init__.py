"""Small, near-optimal decision trees, evolved in about a second."""
