"""A saved model as the command needs it."""

from gatree.export.model_file import open_document, read_fitted
from gatree.readable import ReadableTree


class SavedTree(ReadableTree):
    """A model file's tree with no estimator round it, as scikit-learn takes a second to import."""

    def __init__(self, path: str) -> None:
        with open_document(path) as document:
            schema, tree, self.classes_ = read_fitted(document)
            self._install(schema, tree)
