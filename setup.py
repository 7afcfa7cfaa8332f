"""Builds the C library and the extension over it. Everything else is in pyproject.toml."""

import re
import shutil
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.modified import newer_group


def files(*patterns: str) -> list[str]:
    found = (path for pattern in patterns for path in Path().glob(pattern))
    return sorted(path.as_posix() for path in found if path.is_file() and path.suffix != ".pyc")


HEADER = Path("csrc/include/cdmcf.h")
SOURCES = files("csrc/src/**/*.c")  # the same rule as in csrc/CMakeLists.txt
HEADERS = files("csrc/include/*.h", "csrc/src/**/*.h")
STABLE_ABI = not sysconfig.get_config_var("Py_GIL_DISABLED")


class BuildLibraryAndExtension(build_ext):
    """Links the extension to a static libcdmcf, which ships beside it with its header."""

    def flags(self, source: str) -> list[str]:
        if self.compiler.compiler_type != "msvc":
            # A fused multiply-add that the compiler chose would make mining differ between CPUs.
            # The other two change no value, and let loops with a root or a choice vectorise.
            maths = ["-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"]
            return ["-std=c11", "-O3", "-g0", "-fvisibility=hidden", *maths]
        # MSVC has no target pragmas, and /GL would carry one file's instructions into another.
        wide = Path(source).stem in ("avx2", "avx512") and self.plat_name == "win-amd64"
        arch = [f"/arch:{Path(source).stem.upper()}"] if wide else []
        return ["/std:c11", "/fp:precise", "/GL-", *arch]

    def compile_source(self, source: str) -> str:
        (target,) = self.compiler.object_filenames([source], output_dir=self.build_temp)
        if self.force or newer_group([source, *HEADERS, __file__], target):
            self.compiler.compile(
                [source],
                self.build_temp,
                include_dirs=[str(HEADER.parent)],
                extra_postargs=self.flags(source),
            )
        return target

    def build_extension(self, extension: Extension) -> None:
        package = Path(self.build_lib, "cdmcf")
        shutil.copytree(HEADER.parent, package / "include", dirs_exist_ok=True)
        library = Path(self.compiler.library_filename("cdmcf", output_dir=str(package / "lib")))
        library.parent.mkdir(exist_ok=True)
        library.unlink(missing_ok=True)  # ar would keep the objects of deleted sources
        objects = [self.compile_source(source) for source in SOURCES]
        self.compiler.create_static_lib(objects, "cdmcf", str(library.parent))
        extension.extra_objects = [str(library)]
        extension.extra_compile_args = self.flags(extension.sources[0])
        if self.compiler.compiler_type != "msvc":
            extension.libraries = ["m"]
        super().build_extension(extension)

    def copy_extensions_to_source(self) -> None:
        # Python would prefer an earlier build for its own version to one for the stable ABI.
        Path("cdmcf/_core/native" + sysconfig.get_config_var("EXT_SUFFIX")).unlink(missing_ok=True)
        super().copy_extensions_to_source()
        for folder in ("cdmcf/include", "cdmcf/lib"):
            shutil.copytree(Path(self.build_lib, folder), folder, dirs_exist_ok=True)

    def get_source_files(self) -> list[str]:
        """What the sdist holds beside the Python package."""
        folders = ("csrc", "tests", "docs", "benchmarks")
        found = files("cdmcf/_core/*.p[xy][dx]", "*.md", *(f"{name}/**/*" for name in folders))
        return [path for path in found if not path.startswith("docs/generated/")]


core = Extension(
    "cdmcf._core.native",
    ["cdmcf/_core/native.pyx"],
    depends=[*SOURCES, *HEADERS, "setup.py"],
    include_dirs=[HEADER.parent.as_posix(), "csrc/src"],
    define_macros=[("Py_LIMITED_API", "0x030F0000")] if STABLE_ABI else [],
    py_limited_api=STABLE_ABI,
)

setup(
    version=re.findall(r'#define CDMCF_VERSION "(.+)"', HEADER.read_text())[0],
    ext_modules=cythonize([core], build_dir="build"),
    cmdclass={"build_ext": BuildLibraryAndExtension},
    options={"bdist_wheel": {"py_limited_api": "cp315"}} if STABLE_ABI else {},
)
