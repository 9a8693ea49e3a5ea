"""``gatree export``."""

from argparse import Namespace

from gatree.cli.output import check_destination, deliver
from gatree.cli.saved import SavedTree


def run(options: Namespace) -> None:
    """Write a saved model as text or code."""
    check_destination(options.output, options.model)
    if options.returns != "label" and options.format not in ("sql", "python", "c"):
        raise ValueError(f"--returns {options.returns} needs --format sql, python or c.")
    text = SavedTree(options.model).export(options.format, output=options.returns)
    deliver(text.rstrip("\n") + "\n", options.output)
