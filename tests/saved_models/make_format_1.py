"""How the files in format_1/ were made. They stand for users' files: never make them again."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from gatree import GATreeClassifier, GATreeRegressor, MultiwayTreeClassifier
from gatree.search import Genetic, Memetic

FOLDER = Path(__file__).parent / "format_1"


def read_rows(rows):
    """Return the table that the lists in expected.json describe."""
    X = pd.DataFrame(rows)
    return X.assign(joined=pd.to_datetime(X["joined"]))


def random_rows(rng, n, towns):
    rows = {
        "age": rng.integers(18, 80, n).tolist(),
        "town": rng.choice(towns, n).tolist(),
        "joined": (np.datetime64("2020-01-01") + rng.integers(1000, size=n)).astype(str).tolist(),
    }
    return {key: [None if rng.random() < 0.1 else v for v in cells] for key, cells in rows.items()}


def main():
    rng, towns = np.random.default_rng(0), ["Bern", "Genève", "L'Aquila", "Oslo", "東京"]
    X, rows = read_rows(random_rows(rng, 400, towns)), random_rows(rng, 40, [*towns, "unseen"])
    score = 1.0 * (X["age"] > 45) + X["town"].isin(towns[::2]) + (X["joined"] > "2021-06-01")
    labels = np.array(["low", "middle", "middle", "high"])[score.astype(int)]
    fits = {
        "classifier": (GATreeClassifier(3, class_weight={"low": 2.0}, search=Memetic()), labels),
        "genetic": (GATreeClassifier(2, search=Genetic(n_runs=2)), score > 1),
        "regressor": (GATreeRegressor(3), score + rng.normal(0, 0.1, len(X))),
        "multiway": (MultiwayTreeClassifier(2, max_bins=3), score.astype(int) * 10),
    }
    FOLDER.mkdir()
    expected = {"rows": rows}
    for name, (model, y) in fits.items():
        if name != "multiway":
            model.set_params(random_state=0, effort=0.1)
        model.fit(X, y).save(FOLDER / f"{name}.json")
        methods = [m for m in ("predict", "predict_proba", "apply") if hasattr(model, m)]
        expected[name] = {m: getattr(model, m)(read_rows(rows)).tolist() for m in methods}
    (FOLDER / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main()
