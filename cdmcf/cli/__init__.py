"""The `cdmcf` command. Each command's module imports what is heavy only when it runs."""

import argparse
import errno
import io
import os
import sys
import warnings
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from typing import NoReturn

import cdmcf

# Each module has a docstring for the help, `add_arguments(parser)` and `run(args)`.
COMMANDS = [
    "demo",
    "fit",
    "refine",
    "events",
    "evaluate",
    "explain",
    "report",
    "index",
    "search",
    "study",
]


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"cdmcf: error: {message} (see '{self.prog} --help')\n")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="cdmcf", description=cdmcf.__doc__)
    parser.add_argument("--version", action="version", version=f"cdmcf {cdmcf.__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name in COMMANDS:
        module = import_module(f"cdmcf.cli.{name}")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def _say(kind: str, message: object) -> None:
    print(f"cdmcf: {kind}:", *str(message).splitlines(), file=sys.stderr)


def _is_closed_pipe(error: OSError) -> bool:
    as_on_windows = os.name == "nt" and error.errno == errno.EINVAL and not error.filename
    return isinstance(error, BrokenPipeError) or as_on_windows


def main(arguments: Sequence[str] | None = None) -> int:
    for stream in sys.stdout, sys.stderr:
        # Redirected, they have the locale's encoding, which on Windows lacks most letters.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    args = _parser().parse_args(arguments)
    say_once = cache(_say)  # a reader and an estimator may notice the same thing
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", UserWarning)
            warnings.showwarning = lambda message, *_, **__: say_once("warning", str(message))
            status: int = args.run(args) or 0
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        _say("error", "interrupted")
        return 130
    except OSError as error:
        if _is_closed_pipe(error):
            # The reader has all it wants. Without this, Python's last flush would complain.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 141
        _say("error", f"{error.filename}: {error.strerror}" if error.filename else error)
    except (ValueError, ImportError, MemoryError) as error:
        _say("error", str(error) or "out of memory")
    return 1
