"""Runs each tutorial's Python, and shows under each block what it printed and drew."""

import io
import re
import shutil
from contextlib import chdir, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

from sphinx.application import Sphinx

BLOCK = re.compile(r"^```python\n(.*?)^```\n", re.M | re.S)


def run_tutorial(app: Sphinx, page: str, source: list[str]) -> None:
    if not page.startswith("tutorials/"):
        return
    pictures = Path(app.srcdir, "generated")
    names: dict[str, object] = {}

    def with_results(block: re.Match[str]) -> str:
        with redirect_stdout(io.StringIO()) as printed:
            exec(block[1], names)
        shown = block[0] + (f"\n```text\n{printed.getvalue()}```\n" if printed.tell() else "")
        for picture in Path().glob("*.png"):
            shutil.move(picture, pictures / picture.name)
            shown += f"\n![{picture.stem.replace('-', ' ')}](../generated/{picture.name})\n"
        return shown

    with TemporaryDirectory() as folder, chdir(folder):
        source[0] = BLOCK.sub(with_results, source[0])


def setup(app: Sphinx) -> None:
    app.connect("source-read", run_tutorial)
