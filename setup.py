"""Build the one extension module."""

import platform
from glob import glob

from Cython.Build import cythonize
from setuptools import Extension, setup

# Fused multiply-adds would round differently on each instruction set, and change the tree.
FLAGS = ["-O3", "-g0", "-ffp-contract=off", "-fopenmp"]
if platform.machine() == "x86_64":
    FLAGS.append("-mpopcnt")

core = Extension(
    "gatree._core",
    ["gatree/_core.pyx"],
    include_dirs=["gatree/_kernel"],
    depends=glob("gatree/_kernel/*.h"),
    extra_compile_args=FLAGS,
    extra_link_args=["-fopenmp"],
)
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "initializedcheck": False,
    "cdivision": True,
}
setup(ext_modules=cythonize([core], compiler_directives=DIRECTIVES))
