"""From a table to the ranks that the search reads."""
