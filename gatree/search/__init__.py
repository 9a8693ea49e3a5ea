"""The search strategies."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["EvolutionaryProgramming", "Genetic", "Memetic"]

if TYPE_CHECKING:
    from gatree.search.genetic import Genetic
    from gatree.search.memetic import Memetic
    from gatree.search.programming import EvolutionaryProgramming
else:
    # The strategies import scikit-learn, which the backend does without.
    _HOMES = {"EvolutionaryProgramming": "programming", "Genetic": "genetic", "Memetic": "memetic"}

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'gatree.search' has no attribute {name!r}")
        return getattr(import_module(f"gatree.search.{_HOMES[name]}"), name)
