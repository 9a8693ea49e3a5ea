"""What a model knows of its input columns."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

Kind: TypeAlias = Literal["numeric", "categorical", "date", "datetime", "time", "duration"]
Level: TypeAlias = str | bool | int | float


@dataclass(frozen=True)
class Column:
    """One input column, and how its cells become ``float64``.

    NaN is a missing value in every kind. Dates count microseconds from 1970, times of day from
    midnight, and durations from 0. A categorical cell is its position in ``levels``; every other
    value, rare or unseen, has the code ``len(levels)``.
    """

    name: str
    kind: Kind = "numeric"
    levels: tuple[Level, ...] = ()
    time_zone: str | None = None

    @property
    def n_codes(self) -> int:
        """The number of codes of a categorical column: its levels, and one for all others."""
        return len(self.levels) + 1


@dataclass(frozen=True)
class Schema:
    """The columns seen at fit. Without ``named``, they are ``x0``, ``x1``, ... by position."""

    columns: tuple[Column, ...]
    named: bool
