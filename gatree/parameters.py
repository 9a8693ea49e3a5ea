"""Rules for parameters, and the error for one that breaks its rule."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from numbers import Integral, Real
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Rule:
    """A test of a value, and its wording. ``a | b`` allows what either allows."""

    wording: str
    allows: Callable[[Any], bool]

    def __or__(self, other: "Rule") -> "Rule":
        return Rule(
            f"{self.wording}, or {other.wording}", lambda x: self.allows(x) or other.allows(x)
        )

    def check(self, name: str, value: Any) -> None:
        """Raise a ValueError that names the parameter, unless the value is allowed."""
        if not self.allows(value):
            raise ValueError(f"{name} is {value!r}, but must be {self.wording}.")


def whole(low: int, high: float = inf) -> Rule:
    """Allow whole numbers from ``low`` to ``high``."""
    return Rule(
        f"a whole number from {low} " + ("up" if high == inf else f"to {high}"),
        lambda x: isinstance(x, Integral) and not isinstance(x, bool) and low <= int(x) <= high,
    )


def number(low: float, high: float = inf, *, strictly: bool = False) -> Rule:
    """Allow finite numbers from ``low`` to ``high``; ``strictly`` leaves both out."""
    wording = f"a number above {low}" if strictly else f"a number from {low}"
    if high < inf:
        wording += f" and below {high}" if strictly else f" to {high}"

    def allows(x: Any) -> bool:
        if not isinstance(x, Real) or isinstance(x, bool) or not -inf < float(x) < inf:
            return False
        return low < float(x) < high if strictly else low <= float(x) <= high

    return Rule(wording, allows)


def one_of(*choices: str | None) -> Rule:
    """Allow these words, or None."""
    return Rule(", ".join(map(repr, choices)), lambda x: isinstance(x, str | None) and x in choices)


def instance_of(kind: Any, wording: str) -> Rule:
    """Allow instances of a type."""
    return Rule(wording, lambda x: isinstance(x, kind))


NONE, AUTO = one_of(None), one_of("auto")
SEED = (
    NONE
    | whole(0)
    | instance_of(np.random.RandomState | np.random.Generator, "a NumPy RandomState or Generator")
)
N_JOBS = NONE | whole(1, 1024) | whole(-1024, -1)
EFFORT = number(0, 10**6, strictly=True)
TIME_LIMIT = NONE | number(0, strictly=True)
FLAG = instance_of(int | np.bool_, "True or False")


def check_parameters(owner: object, rules: dict[str, Rule]) -> None:
    """Check each of an object's attributes that has a rule."""
    for name, rule in rules.items():
        rule.check(name, getattr(owner, name))


def resolve_seed(random_state: Any) -> int:
    """Return the whole number that repeats a search. None draws from NumPy's global state."""
    if isinstance(random_state, Integral):
        return int(random_state)
    return int.from_bytes((random_state or np.random).bytes(4), "little")
