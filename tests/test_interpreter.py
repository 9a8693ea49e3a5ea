"""Compile the example extension against a wheel, outside the checkout."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from gatree import _core

ROOT = Path(__file__).parents[1]

# The project's own setup.py and package lists, with the core that is already compiled.
BUILD_WHEEL = """
import runpy, shutil, sys
from pathlib import Path
from setuptools import setup
import setuptools

def setup_with_built_core(cmdclass, **options):
    class Reuse(cmdclass["build_ext"]):
        def build_extension(self, ext):
            target = Path(self.get_ext_fullpath(ext.name))
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(sys.argv[1], target)
    setup(cmdclass={"build_ext": Reuse}, script_args=["-q", "bdist_wheel"], **options)

setuptools.setup = setup_with_built_core
runpy.run_path("setup.py")
"""

COMPARE = """
from pathlib import Path
import numpy as np, pandas as pd, gatree, scoring
assert Path(gatree.__file__).parents[1].name == "site"
rng = np.random.default_rng(0)
numbers, codes = rng.normal(size=500), rng.integers(5, size=500)
y = (numbers > 0) + np.isin(codes, [0, 3]) * 2
numbers[::9] = np.nan
X = pd.DataFrame({"number": numbers, "town": np.array(list("abcde"))[codes]})
for model in gatree.GATreeClassifier(3, random_state=0), gatree.GATreeRegressor(3, random_state=0):
    model.fit(X, y)
    assert len(model.tree_.subsets)
    cells = np.column_stack([numbers, X["town"].map(model.schema_.columns[1].levels.index)])
    leaves, labels, last = scoring.score(model, np.ascontiguousarray(cells, float))
    assert (leaves == model.apply(X)).all()
    if hasattr(model, "classes_"):
        assert (model.classes_[labels.astype(int)] == model.predict(X)).all()
        assert (last == model.predict_proba(X)[:, -1]).all()
    else:
        assert (last == model.predict(X)).all()
"""


def run(folder, *arguments):
    environment = os.environ | {"PYTHONPATH": str(folder.parent / "site"), "CFLAGS": "-O0"}
    command = [sys.executable, *arguments]
    done = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, check=False
    )
    return done.stderr if done.returncode else ""


@pytest.fixture(scope="module")
def extension(tmp_path_factory):
    pytest.importorskip("Cython")
    folder = tmp_path_factory.mktemp("interpreter")
    source = folder / "source"
    shutil.copytree(ROOT / "gatree", source / "gatree", ignore=shutil.ignore_patterns("*.so"))
    for path in ROOT.iterdir():
        if path.is_file():
            shutil.copy(path, source)
    assert run(source, "-c", BUILD_WHEEL, _core.__file__) == ""
    with zipfile.ZipFile(*source.glob("dist/*.whl")) as wheel:
        wheel.extractall(folder / "site")
    shutil.rmtree(source)
    extension = shutil.copytree(ROOT / "examples" / "extension", folder / "extension")
    assert run(extension, "-m", "Cython.Build.Cythonize", "-i", "scoring.pyx") == ""
    return extension


def test_another_extension_predicts_as_the_models_do(extension):
    assert run(extension, "-c", COMPARE) == ""


def test_an_extension_refuses_another_version_of_the_interface(extension):
    code = "import gatree.backend; gatree.backend.C_API_VERSION += 1; import scoring"
    assert "Compile it again" in run(extension, "-c", code)
