"""The command, from its start to its exit."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from gatree import GATreeClassifier

from .common import ROWS, SIZES, table


class Command:
    param_names, params = ["size"], [SIZES]

    def setup(self, size):
        self.folder = TemporaryDirectory()
        X, y = table("pandas", ROWS[size], 0)
        X.assign(label=y).to_csv(Path(self.folder.name, "rows.csv"), index=False)
        model = GATreeClassifier(effort=0.05, n_jobs=1, random_state=0).fit(X, y)
        model.save(Path(self.folder.name, "model.json"))

    def teardown(self, size):
        self.folder.cleanup()

    def gatree(self, line):
        command = [sys.executable, "-m", "gatree", *line.split()]
        subprocess.run(command, cwd=self.folder.name, stdout=subprocess.DEVNULL, check=True)

    def time_fit(self, size):
        self.gatree("fit rows.csv --target label -o new.json")

    def time_predict(self, size):
        self.gatree("predict model.json rows.csv")

    def time_export(self, size):
        self.gatree("export model.json --format sql")
