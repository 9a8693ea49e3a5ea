"""Optional dependencies."""

from importlib import import_module
from types import ModuleType


def require(module: str, extra: str) -> ModuleType:
    """Import an optional module, or raise an ImportError that says how to install its extra."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        package = module.partition(".")[0]
        if error.name not in (package, module):
            raise  # It is installed but broken, which the command below would not mend.
        raise ImportError(
            f"This needs {package}, which is not installed. Run `pip install {package}`, or "
            f'`pip install ".[{extra}]"` in a checkout of gatree.',
            name=package,
        ) from None
