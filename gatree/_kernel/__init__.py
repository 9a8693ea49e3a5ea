"""The Cython code that ``gatree._core`` is compiled from."""
