"""`cdmcf refine` on a folder of small BirdNET exports, beside pyarrow.dataset's read of it.

The target is 4x. Each side is a process of its own, so start-up counts.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from files import seconds

OURS = "import sys; from cdmcf.cli import main; sys.exit(main(['refine', *sys.argv[1:]]))"
PYARROW = "import sys, pyarrow.dataset as d; d.dataset(sys.argv[1], format='csv').to_table()"


def write_exports(folder, files, rows, windows, species):
    rng = np.random.default_rng(0)
    folder.mkdir()
    for number in range(files):
        starts = 3.0 * np.sort(rng.choice(windows, rows, replace=False))
        lines = ["Start (s),End (s),Scientific name,Common name,Confidence,File"]
        for start, k in zip(starts, rng.integers(species, size=rows), strict=True):
            score = rng.uniform(0.1, 1)
            lines.append(f"{start},{start + 3},Genus s{k},Bird {k},{score:.4f},/audio/{number}.wav")
        (folder / f"{number}.BirdNET.results.csv").write_text("\n".join(lines) + "\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name, default in {"files": 5000, "rows": 8, "windows": 20, "species": 30}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name, "in")
        write_exports(folder, args.files, args.rows, args.windows, args.species)
        for format in ("csv", "birdnet", "parquet"):
            output = ["-o", Path(name, "out"), "--format", format]
            runs = [
                [seconds(OURS, folder, *output), seconds(PYARROW, folder)]
                for _ in range(args.repeats)
            ]
            for clock, a, b in zip(("CPU", "wall"), *np.min(runs, axis=0), strict=True):
                print(f"{format:8}{clock:5} cdmcf {a:5.2f} s, pyarrow {b:5.2f} s: {a / b:.2f}x")


if __name__ == "__main__":
    main()
