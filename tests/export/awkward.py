"""A table with every kind of column and awkward text, and rows that probe a model's edges."""

import numpy as np
import pandas as pd

WORDS = [
    "it's",
    'say "no"',
    "back\\slash\\",
    "'); DROP TABLE t; --",
    "*/ exit(1); /*",
    "two\nlines",
    "??/",
    "NULL",
    "$x$ {0} %s &lt;",
    "naïve 日本",
    " ",
    "",
]
NUMBER, EXTREME, WORD = 'select "a"', 'b\\\'""" */ ??/\n--', "from [c]\\"
_EXTREMES = [-np.inf, -1.7e308, -1, -0.0, 5e-324, 1e-300, 1e-7, 1, 1 + 2**-52, 1.7e308, np.inf]
_TIMES = ["day", "moment", "zoned", "wait"]


def awkward_table(n_rows=400, seed=0, durations=True):
    """Return the frame, labels and a numeric target."""
    rng = np.random.default_rng(seed)

    def times(step):
        return pd.Series(np.datetime64("2020-03-01", "us") + rng.integers(0, 60, n_rows) * step)

    X = pd.DataFrame(
        {
            NUMBER: rng.normal(size=n_rows),
            EXTREME: rng.choice(_EXTREMES, n_rows),
            WORD: pd.Series(rng.choice(WORDS, n_rows), dtype=object),
            "flag": pd.Series(rng.random(n_rows) < 0.5, dtype="boolean"),
            "code": pd.Categorical(rng.choice([-3, 7, 100, 101], n_rows)),
            "day": times(86_400 * 10**6).dt.date,
            "moment": times(250_000),
            "zoned": times(10**11).dt.tz_localize("UTC").dt.tz_convert("Europe/Oslo"),
            "wait": pd.to_timedelta(rng.integers(-(10**7), 10**7, n_rows), unit="us"),
        }
    )
    signal = (X[NUMBER] > 0).astype(int) + X[WORD].isin(WORDS[::3]) + (X["moment"].dt.second > 6)
    signal += (X[EXTREME] > 1) | (X["code"] == 7) & X["flag"].astype(bool)
    for name in (NUMBER, WORD, "flag", "day", "wait"):
        X[name] = X[name].mask(rng.random(n_rows) < 0.1)
    X = X if durations else X.drop(columns="wait")
    return X, np.array(WORDS, dtype=object)[signal], signal + rng.normal(size=n_rows) / 4


def probes(model, X, n_rows=600):
    """Mix training cells with each threshold, its two neighbours, gaps and unseen levels."""
    rng, splits = np.random.default_rng(1), model.tree_.splits
    columns = {}
    for j, name in enumerate(X):
        cuts = splits["threshold"][(splits["feature"] == j) & (splits["subset"] < 0)]
        if name in _TIMES:
            step = 86_400 * 10**6 if name == "day" else 1
            ticks = (cuts[np.isfinite(cuts)].astype(np.int64)[:, None] + [-step, 0, step]).ravel()
            edge = pd.Series(ticks.astype("m8[us]" if name == "wait" else "M8[us]"))
            if name == "zoned":
                edge = edge.dt.tz_localize("UTC").dt.tz_convert("Europe/Oslo")
            edge = edge.dt.date if name == "day" else edge
        elif name in (NUMBER, EXTREME):
            with np.errstate(over="ignore"):
                edge = [*cuts, *np.nextafter(cuts, -np.inf), *np.nextafter(cuts, np.inf)]
            edge = pd.Series([*edge, np.inf, -np.inf])
        else:
            edge = pd.Series({WORD: ["new"], "code": [8.0], "flag": [True]}[name])
        seen = X[name].astype(float) if name == "code" else X[name]
        pool = pd.concat([seen[:20], edge.astype(seen.dtype)], ignore_index=True)
        cells = pool.take(rng.integers(len(pool), size=n_rows)).reset_index(drop=True)
        columns[name] = cells.mask(rng.random(n_rows) < 0.08)
    return pd.DataFrame(columns)
