"""Builds the extension. Everything else is in pyproject.toml."""

import re
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

HEADER = Path("csrc/include/cdmcf.h")
SOURCES = sorted(path.as_posix() for path in Path("csrc/src").rglob("*.c"))
HEADERS = sorted(path.as_posix() for path in Path("csrc").rglob("*.h"))

core = Extension(
    "cdmcf._core",
    ["cdmcf/_core.pyx", *SOURCES],
    depends=HEADERS,
    include_dirs=[HEADER.parent.as_posix()],
    # A fused multiply-add that the compiler chose would make mining differ between CPUs.
    extra_compile_args=["-std=c11", "-O3", "-g0", "-ffp-contract=off", "-fvisibility=hidden"],
)

setup(
    version=re.findall(r'#define CDMCF_VERSION "(.+)"', HEADER.read_text())[0],
    ext_modules=cythonize([core], build_dir="build"),
)
