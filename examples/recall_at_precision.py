"""Find as many positives as possible, while nine in ten alarms are true."""

import numpy as np
from sklearn.datasets import make_classification
from sklearn.metrics import precision_score, recall_score
from sklearn.model_selection import train_test_split

from gatree import GATreeClassifier

PRECISION = 0.9


def recall_at_precision(confusion):
    """Score confusion matrices of shape (n, true, predicted), from 0 to 1."""
    found = confusion[:, 1, 1]
    recall = found / confusion[:, 1].sum(axis=1)
    precision = found / np.maximum(confusion[:, :, 1].sum(axis=1), 1)
    # A tree that falls short scores below all that do not, but the search can tell how far.
    return np.where(precision >= PRECISION, 0.1 + 0.9 * recall, 0.1 * precision)


X, y = make_classification(12_000, 10, n_informative=5, weights=[0.8], random_state=0)
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
model = GATreeClassifier(max_depth=4, objective=recall_at_precision, random_state=0)
print(model.fit(X_train, y_train).export("text"))
for name, rows, truth in ("Training", X_train, y_train), ("Held-out", X_test, y_test):
    alarms = model.predict(rows)
    precision, recall = precision_score(truth, alarms), recall_score(truth, alarms)
    print(f"{name} precision {precision:.3f}, recall {recall:.3f}")
