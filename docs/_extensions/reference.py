"""Writes the reference to docs/generated: a page for each public name, and for each command."""

import inspect
import io
import shutil
from contextlib import redirect_stdout, suppress
from pathlib import Path
from types import ModuleType

from sphinx.application import Sphinx

import cdmcf
from cdmcf import cli


def heading(title: str, line: str = "=") -> str:
    return f"{title}\n{line * len(title)}\n\n"


def write_module(folder: Path, module: ModuleType) -> str:
    """Writes a page for each of the module's names, and returns its part of the index."""
    names = []
    for name in sorted(module.__all__, key=str.lower):
        value, full = getattr(module, name), f"{module.__name__}.{name}"
        if inspect.isclass(value):
            # The fields of a record are described under its Attributes.
            fields = ", ".join([*getattr(value, "_fields", ()), "with_traceback"])
            directive = (
                f".. autoclass:: {full}\n   :members:\n   :exclude-members: {fields}\n"
                "   :inherited-members: tuple, BaseException\n"
            )
        elif inspect.isfunction(value):
            directive = f".. autofunction:: {full}\n"
        else:
            continue
        if module is cdmcf or getattr(cdmcf, name, None) is not value:
            title = heading(full.removeprefix("cdmcf."))
            (folder / f"{full}.rst").write_text(title + directive, "utf-8")
            names.append(name)
    summary = (module.__doc__ or "").partition("\n")[0]
    return (
        f"{heading(module.__name__, '-')}{summary}\n\n.. currentmodule:: {module.__name__}\n\n"
        ".. autosummary::\n   :nosignatures:\n   :toctree: .\n\n"
        + "".join(f"   {name}\n" for name in names)
    )


def help_of(command: str) -> str:
    with redirect_stdout(io.StringIO()) as printed, suppress(SystemExit):
        cli.main([command, "--help"])
    return f"## cdmcf {command}\n\n```text\n{printed.getvalue()}```\n"


def write_reference(app: Sphinx) -> None:
    folder = Path(app.srcdir, "generated")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    modules = filter(inspect.ismodule, (getattr(cdmcf, name) for name in cdmcf.__all__))
    parts = [write_module(folder, module) for module in (cdmcf, *modules)]
    (folder / "api.rst").write_text(heading("Python API") + "\n".join(parts), "utf-8")
    commands = "\n".join(["# Commands\n", *map(help_of, cli.COMMANDS)])
    (folder / "commands.md").write_text(commands, "utf-8")


def setup(app: Sphinx) -> None:
    app.connect("builder-inited", write_reference)
