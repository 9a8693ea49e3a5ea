"""F1 of the rarer class at depth 3, against CART with and without balanced class weights.

python -m asv_bench.studies.f1 DATA_FOLDER
"""

import argparse
from pathlib import Path

import pandas as pd
from sklearn.model_selection import StratifiedKFold, cross_validate
from sklearn.tree import DecisionTreeClassifier

from gatree import GATreeClassifier

from .datasets import load, print_table

SETS = ["optimal/htru", "optimal/wilt", "mixed/adult", "mixed/telco_churn"]
MODELS = {
    "gatree": GATreeClassifier(max_depth=3, objective="f1", random_state=0),
    "CART": DecisionTreeClassifier(max_depth=3, random_state=0),
    "CART, balanced": DecisionTreeClassifier(max_depth=3, class_weight="balanced", random_state=0),
}


def measure(folder: Path, name: str) -> list[str]:
    """Return each model's mean F1 over five folds: on the training rows, then held out."""
    X, target = load(folder, name)
    y = target == target.value_counts().idxmin()
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    results = [
        cross_validate(
            model,
            X if label == "gatree" else pd.get_dummies(X),
            y,
            scoring="f1",
            cv=folds,
            return_train_score=True,
        )
        for label, model in MODELS.items()
    ]
    scores = [result[part].mean() for part in ("train_score", "test_score") for result in results]
    return [Path(name).name, *(f"{score:.3f}" for score in scores)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    header = [f"{part}: {label}" for part in ("Training", "Held out") for label in MODELS]
    print_table(["Set", *header], [measure(folder, name) for name in SETS])


if __name__ == "__main__":
    main()
