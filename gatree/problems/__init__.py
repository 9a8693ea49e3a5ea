"""An estimator's parameters as a problem for the search, and its result as a fitted tree."""
