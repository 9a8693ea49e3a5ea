"""Small, near-optimal decision trees, evolved in about a second."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

__version__ = "0.1.0"
__all__ = ["GATreeClassifier", "GATreeRegressor", "MultiwayTreeClassifier", "load"]

if find_spec("gatree._core") is None:
    raise ImportError(
        f"gatree's compiled core is not built for this Python in {__path__[0]}. In the folder "
        "above that one, run `pip install -e .` (or `make demo`, which makes its own environment)."
        " If you have installed gatree already, start Python outside the checkout."
    )

if TYPE_CHECKING:
    from gatree.classifier import GATreeClassifier
    from gatree.loading import load
    from gatree.multiway import MultiwayTreeClassifier
    from gatree.regressor import GATreeRegressor
else:
    # These import scikit-learn, a second's wait that the command and the backend can do without.
    _HOMES = {
        "GATreeClassifier": "gatree.classifier",
        "GATreeRegressor": "gatree.regressor",
        "MultiwayTreeClassifier": "gatree.multiway",
        "load": "gatree.loading",
    }

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'gatree' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)

    def __dir__() -> list[str]:
        return [*globals(), *_HOMES]
