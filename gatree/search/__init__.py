"""The search strategies."""
