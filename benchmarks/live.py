"""What one push of a stream costs in Python and in C, and a stream's memory over a long video.

python benchmarks/live.py [--steps 10000000]    (the C figure needs cc, and memory needs Linux)
"""

import argparse
import os
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter1d
from stopwatch import cpu_time

import cdmcf

WIDTH, ROWS, ROUNDS = 500, 2000, 5


def simulated(width: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    labels, groups = cdmcf.simulate.concept_labels(10, ROWS // 10, width, random_state=0)
    return cdmcf.simulate.detector_scores(labels, 0.5, random_state=0), labels, groups


def filter_each(scores: np.ndarray) -> None:
    for step in range(len(scores)):
        window = scores[step % 1000 :][:12]
        for sigma in (1, 2, 4):
            gaussian_filter1d(window, sigma, axis=0)


def push_each(stream: cdmcf.Stream, scores: np.ndarray) -> None:
    for row in scores:
        stream.push(row)


def time_pushes(folder: Path) -> None:
    scores, labels, groups = simulated(WIDTH)
    scores.tofile(folder / "scores")
    flags = f"-I{cdmcf.get_include()}", f"-L{cdmcf.get_library_dir()}", "-lcdmcf", "-lm"
    source = Path(__file__).with_suffix(".c")
    subprocess.run(["cc", "-O2", source, *flags, "-o", folder / "live"], check=True)
    print(f"CPU microseconds for a step of {WIDTH} concepts")
    print(f"{'fitted to':20}{'delay':>6}{'Python':>9}{'C':>9}{'3 filters':>11}")
    for name, truth in ("scores", None), ("scores and labels", labels):
        for delay in (0, 8, 64):
            model = cdmcf.Refiner(delay=delay).fit(scores, truth, groups=groups)
            model.save(folder / "model")
            python = cpu_time(partial(push_each, model.stream(), scores), ROUNDS)[0] / ROWS
            arguments = folder / "model", folder / "scores", str(ROUNDS * ROWS)
            c = float(subprocess.check_output([folder / "live", *arguments]))
            rival = cpu_time(partial(filter_each, scores), 1)[0] / ROWS
            print(f"{name:20}{delay:6}{1e6 * python:9.1f}{1e6 * c:9.1f}{1e6 * rival:11.1f}")


def resident_megabytes() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


def follow_memory(n_steps: int) -> None:
    """The rows repeat, so the mean AP also shows whether results decay as the video grows."""
    scores, labels, groups = simulated(10)
    stream = cdmcf.Refiner(delay=8).fit(scores, labels, groups=groups).stream()
    print(f"\nOne video of 10 concepts\n{'steps':>12}{'resident MB':>13}{'mean AP':>9}")
    n_pushes = n_steps // ROWS
    for count in range(1, n_pushes + 1):
        refined = stream.push(scores)
        if count in (n_pushes // 1000, n_pushes // 100, n_pushes // 10, n_pushes) and count > 1:
            quality = cdmcf.metrics.mean_average_precision(np.roll(labels, 8, axis=0), refined)
            print(f"{count * ROWS:12,}{resident_megabytes():13.1f}{quality:9.4f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=10_000_000)
    n_steps = parser.parse_args().steps
    with tempfile.TemporaryDirectory() as folder:
        time_pushes(Path(folder))
    follow_memory(n_steps)


if __name__ == "__main__":
    main()
