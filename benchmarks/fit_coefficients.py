"""Fits the numbers that set a Refiner's weights without labelled scores. Seeded; needs numba.

python fit_coefficients.py FOLDER    # rewrites csrc/src/refiner/fitted.h

accuracy.py judges them with each family of sets left out.
"""

import argparse
import zlib
from pathlib import Path

import numpy as np
from adapting.recipes import WITH_LABELS, WITHOUT_LABELS, Schedule
from adapting.tasks import STATISTICS, TERMS, Table, tables_of
from adapting.training import Trainer
from protocol import data_sets, is_simulated

HEADER = Path(__file__).parent.parent / "csrc/src/refiner/fitted.h"
RECIPES = {"FITTED_WITHOUT_LABELS": WITHOUT_LABELS, "FITTED_WITH_LABELS": WITH_LABELS}


def training_sets(folder: Path) -> list[Path]:
    real = [path for path in data_sets(folder) if not is_simulated(path)]
    return real + sorted(folder.glob("*.labels.npz"))  # whose made-up detectors teach the vetoes


def read_tables(paths: list[Path], seed: int) -> list[Table]:
    """Each set's tables depend on no other set, so that one can be left out."""
    return [
        table
        for path in paths
        for table in tables_of(path, np.random.default_rng([seed, zlib.crc32(path.stem.encode())]))
    ]


def declaration(name: str, coefficients: np.ndarray) -> str:
    def listed(numbers: np.ndarray) -> str:
        return "{" + ", ".join(f"{number:zg}" for number in numbers) + "}"

    lines = [f"static const cdmcf_coefficients {name} = {{"]
    for part in ("factors", "reaches"):
        lines += [
            f"    .{part}[{k}] = {coefficients[part][k]:g}, /* {TERMS[k]} */"
            for k in np.flatnonzero(coefficients[part])
        ]
    lines += [f"    .{part} = {listed(coefficients[part])}," for part in ("strength", "tilt")]
    vetoes = ", ".join(map(listed, coefficients["vetoes"]))
    return "\n".join([*lines, f"    .vetoes = {{{vetoes}}},", "};\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    tables = read_tables(training_sets(args.folder), args.seed)
    parts = [
        "/* Written by benchmarks/fit_coefficients.py, and defined in docs/method.md. The columns\n"
        f" * are {', '.join(STATISTICS)}. */\n"
    ]
    for name, recipe in RECIPES.items():
        rng, everything = np.random.default_rng(args.seed), np.ones(len(tables), bool)
        parts.append(declaration(name, Trainer(tables, recipe).train(everything, rng, Schedule())))
    HEADER.write_text("\n".join(parts))


if __name__ == "__main__":
    main()
