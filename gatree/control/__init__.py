"""Trees as controllers: evolved by running them, with no training set (Delisle, 2002)."""

from gatree.control.evolution import evolve_policy
from gatree.control.policy import Policy

__all__ = ["Policy", "evolve_policy"]
