"""Public names that are imported on first use."""

import sys
from collections.abc import Callable
from importlib import import_module


def lazy_names(
    package: str, **homes: str
) -> tuple[Callable[[str], object], Callable[[], list[str]]]:
    """Return a package's ``__getattr__`` and ``__dir__``, given the submodule of each name."""

    def find(name: str) -> object:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(f"{package}.{homes[name]}"), name)

    return find, lambda: [*vars(sys.modules[package]), *homes]
