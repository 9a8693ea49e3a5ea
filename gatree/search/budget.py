"""How much work the default search does. All of it follows from the shape of the problem."""

from gatree.search.engine import Engine


def rows_to_evolve_on(engine: Engine) -> int:
    """Return the size of a sample that has enough rows for each leaf."""
    return max(2**16, 256 * engine.max_leaves)


def work_budget(engine: Engine, effort: float) -> float:
    """Return the work for a search, in the kernels' rough processor cycles."""
    data = engine.data
    cells = (data.n_rows + 100) * (data.n_columns + 2 * min(len(data.class_sizes), 8))
    return effort * min(4e9, cells * 500 * engine.height**2)


def population_size_for(engine: Engine, budget: float) -> int:
    """Return the size of the first generation."""
    return 24


def frontier_budget(engine: Engine, effort: float) -> float:
    """Return the work for the trees with fewer leaves."""
    return work_budget(engine, effort) / 16
