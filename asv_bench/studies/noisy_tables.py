"""Small, noisy tables with many text columns, each with many more rows to test on."""

import numpy as np
import pandas as pd

N_TRAIN, N_TEST = 300, 2000
#: The levels of the text columns that say nothing about the target.
IDLE_LEVELS = (2, 2, 3, 3, 4, 5, 6, 8, 10, 12, 16, 20, 30, 50, 200, 500)
SIGNALS = ("none", "weak", "additive", "rules", "levels")


def spoil(X: pd.DataFrame, y: np.ndarray, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Add idle text columns to a real table, and shuffle a fifth of its targets."""
    rng, y = np.random.default_rng(seed), y.copy()
    wrong = np.flatnonzero(rng.random(len(y)) < 0.2)
    y[wrong] = rng.permutation(y[wrong])
    return X.assign(**_idle_columns(len(y), rng)), y


def generate(signal: str, seed: int, *, classify: bool) -> tuple[pd.DataFrame, np.ndarray]:
    """Return a table whose target, or log odds, is the named signal plus logistic noise."""
    rng, n = np.random.default_rng(seed), N_TRAIN + N_TEST
    x = rng.normal(size=(4, n))
    kind, region, town = (_codes(n_levels, n, rng) for n_levels in (3, 8, 40))
    score = {
        "none": np.zeros(n),
        "weak": 0.6 * x[0] + 0.6 * (kind == 0),
        "additive": x[0] + 0.6 * x[1] + 0.8 * rng.normal(size=8)[region] + (kind == 0),
        "rules": 3.0 * np.where(kind == 0, x[0] > 0.3, (region % 2 == 0) & (x[1] > -0.5)),
        "levels": 1.5 * rng.normal(size=40)[town] + 0.5 * x[0],
    }[signal]
    y = score - score.mean() + rng.uniform(-0.8, 0.8) + rng.logistic(size=n)
    x[rng.random(x.shape) < 0.03] = np.nan
    text = {"kind": _text(kind), "region": _text(region), "town": _text(town)}
    X = pd.DataFrame({f"x{j}": x[j] for j in range(4)} | text | _idle_columns(n, rng))
    return X, (y > 0).astype(int) if classify else y


def _idle_columns(n_rows: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    return {f"idle{j}": _text(_codes(n, n_rows, rng)) for j, n in enumerate(IDLE_LEVELS)}


def _codes(n_levels: int, n_rows: int, rng: np.random.Generator) -> np.ndarray:
    shares = 1 / np.arange(2, n_levels + 2)
    return rng.choice(n_levels, n_rows, p=shares / shares.sum())


def _text(codes: np.ndarray) -> np.ndarray:
    return np.char.add("level ", codes.astype(str))
