import runpy
from pathlib import Path

from sklearn.metrics import precision_recall_curve, precision_score, recall_score
from sklearn.tree import DecisionTreeClassifier

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_annealing_on_the_backend_beats_cart():
    names = runpy.run_path(str(EXAMPLES / "annealing.py"))
    rows = names["X"], names["y"]
    assert names["model"].score(*rows) > names["cart"].score(*rows)


def test_recall_at_precision_meets_the_precision_and_finds_more_than_cart():
    names = runpy.run_path(str(EXAMPLES / "recall_at_precision.py"))
    X, y = names["X_train"], names["y_train"]
    cart = DecisionTreeClassifier(max_depth=4, random_state=0).fit(X, y)
    precision, recall, _ = precision_recall_curve(y, cart.predict_proba(X)[:, 1])
    alarms = names["model"].predict(X)
    assert precision_score(y, alarms) >= 0.9
    assert recall_score(y, alarms) > recall[precision >= 0.9].max()
