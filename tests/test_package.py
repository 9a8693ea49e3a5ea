import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import gatree
from gatree._extras import require

ROOT = Path(__file__).parents[1]


def run(code, folder, *options):
    command = [sys.executable, *options, "-c", code]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def test_an_unbuilt_checkout_says_how_to_build(tmp_path):
    ignore = shutil.ignore_patterns("*.so", "*.pyd")
    shutil.copytree(ROOT / "gatree", tmp_path / "gatree", ignore=ignore)
    assert "pip install -e ." in run("import gatree", tmp_path, "-S").stderr


def test_importing_the_package_loads_no_heavy_library():
    code = "import sys, gatree; print({'sklearn', 'numpy', 'matplotlib'} & set(sys.modules))"
    assert run(code, ROOT).stdout == "set()\n"


@pytest.mark.parametrize("name", gatree.__all__)
def test_every_public_name_is_listed_and_importable(name):
    assert name in dir(gatree)
    assert getattr(gatree, name).__name__ == name


def test_a_missing_extra_gets_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match=re.escape('pip install ".[plot]"')):
        require("matplotlib", "plot")


def test_the_conda_recipe_has_the_package_version_and_requirements():
    recipe = (ROOT / "conda" / "recipe.yaml").read_text()
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert f'version: "{gatree.__version__}"' in recipe
    for requirement in project["dependencies"]:
        assert requirement.replace(">=", " >=") in recipe
