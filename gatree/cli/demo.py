"""``gatree demo``."""

from argparse import Namespace

from sklearn.datasets import load_breast_cancer

import gatree
from gatree.cli.problem import Problem
from gatree.cli.scores import cross_validate, describe_scores
from gatree.data.cells import Cells


def run(options: Namespace) -> None:
    """Evolve a tree on data that comes with scikit-learn, and score it on held-out rows."""
    data = load_breast_cancer()
    X = {str(name): Cells("numeric", data.data[:, j]) for j, name in enumerate(data.feature_names)}
    problem = Problem("classification", X, data.target_names[data.target], None, {}, [])
    model = gatree.GATreeClassifier(max_depth=3, random_state=0).fit(X, problem.y)
    print(f"Breast cancer (Wisconsin): {len(problem.y)} tumours, {len(X)} measurements each.")
    print(f"A tree of depth {model.max_depth} at most:\n\n{model.export('rules').rstrip()}\n")
    print("On held-out rows:")
    print(describe_scores(cross_validate(model, problem, n_folds=5, seed=0)))
    print("\nYour own data: gatree fit data.csv --target COLUMN --cv 5")
