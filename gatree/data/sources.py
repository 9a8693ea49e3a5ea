"""A table as the user gave it: its shape, its names, and a way to read one column."""

from collections import Counter
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gatree.data.cells import as_array


class Source(NamedTuple):
    """``get(j)`` is column ``j``, for `read_cells`. ``array`` is set for an array of numbers."""

    n_rows: int
    n_columns: int
    get: Callable[[int], Any]
    names: list[str] | None = None
    array: NDArray[Any] | None = None
    #: Whether the names are only the labels 0, 1, ... that pandas gives by default.
    numbered: bool = False

    @property
    def named(self) -> bool:
        """Whether the columns have names of their own."""
        return self.names is not None and not self.numbered


def open_source(X: Any) -> Source:
    """Open a frame, a mapping of names to columns, a dense or sparse array, or a list of rows."""
    if isinstance(X, np.ndarray | list | tuple):
        return _open_array(X)
    if hasattr(X, "tocsc"):
        return _open_sparse(X)
    if isinstance(X, Mapping):
        return _open_mapping(X)
    import narwhals.stable.v2 as nw

    if nw.dependencies.is_pandas_like_dataframe(X):
        # narwhals refuses repeated names, even among columns that the model does not read.
        labels = X.columns.tolist()
        names, numbered = list(map(str, labels)), labels == list(range(len(labels)))
        if (block := _single_block(X)) is not None:
            return _open_array(block)._replace(names=names, numbered=numbered)
        get = (lambda j: X[labels[j]]) if X.columns.is_unique else (lambda j: X.iloc[:, j])
        return Source(len(X), len(labels), get, names, None, numbered)
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError(f"X is a lazy {type(X).__name__}. Collect it into a data frame first.")
    if not isinstance(frame, nw.DataFrame):
        return _open_array(X)
    names = frame.columns
    return Source(*frame.shape, lambda j: X[names[j]], names)


def refuse_repeats(names: list[str]) -> None:
    """Raise if two columns share a name, since columns are matched by name."""
    if len(set(names)) < len(names):
        name, count = Counter(names).most_common(1)[0]
        raise ValueError(f"X has {count} columns named {name!r}. Give each column its own name.")


def _single_block(X: Any) -> NDArray[Any] | None:
    """Return the array of numbers that a pandas frame wraps, if it has one to give uncopied."""
    if X.empty or not isinstance((first := X.iloc[:, 0]).dtype, np.dtype):
        return None
    if first.dtype.kind in "iuf" and np.may_share_memory(X.iloc[:1].to_numpy(), first.to_numpy()):
        return X.to_numpy()
    return None


def _open_array(X: Any) -> Source:
    try:
        array = as_array(X)
    except ValueError as error:
        raise ValueError("The rows of X differ in length. Give each the same columns.") from error
    if array.dtype.names and array.ndim == 1:
        return _open_mapping({name: array[name] for name in array.dtype.names})
    _check_two_dimensions(array.shape)
    n_rows, n_columns = array.shape
    if array.dtype.kind in "UST":
        return Source(n_rows, n_columns, lambda j: _numbers_or_text(array[:, j]))
    if array.dtype.kind == "b":
        array = array.view(np.uint8)
    plain = array.dtype.kind in "iuf" and type(array) is np.ndarray
    return Source(n_rows, n_columns, lambda j: array[:, j], None, array if plain else None)


def _numbers_or_text(column: NDArray[Any]) -> NDArray[Any]:
    """An array of strings holds its numbers as text too."""
    try:
        return column.astype(np.float64)
    except ValueError:
        return column


def _open_sparse(X: Any) -> Source:
    _check_two_dimensions(X.shape)
    by_column = cache(X.tocsc)  # Not before the size has been checked.

    def get(j: int) -> NDArray[Any]:
        matrix = by_column()
        stored = slice(matrix.indptr[j], matrix.indptr[j + 1])
        column = np.zeros(matrix.shape[0], dtype=matrix.dtype)
        np.add.at(column, matrix.indices[stored], matrix.data[stored])
        return column.view(np.uint8) if column.dtype.kind == "b" else column

    return Source(X.shape[0], X.shape[1], get)


def _open_mapping(X: Mapping[Any, Any]) -> Source:
    names, columns = list(map(str, X)), list(X.values())
    for name, column in zip(names, columns, strict=True):
        if isinstance(column, str) or not hasattr(column, "__len__"):
            raise ValueError(f"Column {name!r} is the single value {column!r}. Put it in a list.")
        if len(column) != len(columns[0]):
            raise ValueError(
                f"Column {name!r} has {len(column)} rows, but {names[0]!r} has {len(columns[0])}."
            )
    return Source(len(columns[0]) if columns else 0, len(columns), columns.__getitem__, names)


def _check_two_dimensions(shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        raise ValueError(
            f"X must be a 2-D table of rows and columns, but has shape {shape}. Reshape your data "
            "with X.reshape(-1, 1) if it is one column, or X.reshape(1, -1) if it is one row."
        )
