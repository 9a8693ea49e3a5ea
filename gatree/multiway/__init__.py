"""The error-count tree, with one branch for each value of an attribute."""

from gatree.multiway.classifier import MultiwayTreeClassifier

__all__ = ["MultiwayTreeClassifier"]
