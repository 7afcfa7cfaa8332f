"""Peak memory and time for an archive and for one long recording, each at ten times the size too.

Every run is a process of its own. Linux only, as the peak comes from /proc.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import cdmcf

MEASURED = """
import sys, time, numpy as np, cdmcf
from cdmcf.cli import main
def megabytes(name):
    return int(open("/proc/self/status").read().split(name + ":")[1].split()[0]) / 1024
held = 0
{setup}
cpu, wall = time.process_time(), time.perf_counter()
{run}
print(f"{{megabytes('VmHWM') - held:6.0f}} MB, CPU {{time.process_time() - cpu:5.1f}} s, "
      f"wall {{time.perf_counter() - wall:5.1f}} s")
"""
COMMAND = "assert main(['refine', {0!r}, '-o', {1!r}]) == 0"
IN_MEMORY = "cdmcf.write_scores(cdmcf.refine(cdmcf.read_scores({0!r})), {1!r})"
LONG = """
model = cdmcf.load({model!r}).set_params(n_jobs={threads})
scores = np.tile(np.load({scores!r}), ({repeats}, 1))
held = megabytes("VmRSS") + scores.size * 8 / 2**20  # the input and the result
"""


def measure(title, run, setup=""):
    print(f"{title:56}", end="", flush=True)
    subprocess.run([sys.executable, "-c", MEASURED.format(setup=setup, run=run)], check=True)


def simulated(n_videos, n_steps, n_concepts):
    labels, groups = cdmcf.simulate.concept_labels(n_videos, n_steps, n_concepts, 0)
    return cdmcf.simulate.detector_scores(labels, 0.4, 0), labels, groups


def write(scores, videos, path):
    steps = range(len(scores) // len(videos))
    index = pd.MultiIndex.from_product([videos, steps], names=["video", "step"])
    cdmcf.write_scores(pd.DataFrame(scores, index), path)


def archives(folder, n_files):
    scores = simulated(20, 500, 100)[0]
    for suffix in ("parquet", "csv"):
        inputs = folder / suffix
        inputs.mkdir()
        for first, last in [(0, n_files), (n_files, 10 * n_files)]:
            for k in range(first, last):
                write(scores, [f"v{k}-{v}" for v in range(20)], inputs / f"{k:04}.{suffix}")
            paths = str(inputs), str(folder / f"out.{suffix}")
            title = f"{last} million cells of {suffix}"
            measure(f"{title}, cdmcf refine", COMMAND.format(*paths))
            measure(f"{title}, in memory", IN_MEMORY.format(*paths))


def recordings(folder, millions):
    scores, labels, groups = simulated(100, 1000, 10)
    paths = {"scores": str(folder / "scores.npy"), "model": str(folder / "m.cdmcf")}
    np.save(paths["scores"], scores)
    models = {
        "Refiner, no labels": cdmcf.Refiner().fit().adapt(scores, groups=groups),
        "Refiner, scores with labels": cdmcf.Refiner().fit(scores, labels, groups=groups),
        "MCF": cdmcf.MCF().fit(None, labels, groups=groups),
    }
    for name, model in models.items():
        model.save(paths["model"])
        for repeats, threads in [(millions, 1), (10 * millions, 1), (10 * millions, 2)]:
            setup = LONG.format(**paths, repeats=repeats, threads=threads)
            title = f"{repeats * len(scores):,} steps, {name}, n_jobs={threads}"
            measure(title, "model.transform(scores, groups='single')", setup)
    paths = str(folder / "long.parquet"), str(folder / "out.parquet")
    for repeats in (millions, 10 * millions):
        write(np.tile(scores, (repeats, 1)), ["long"], paths[0])
        measure(f"{repeats * len(scores):,} steps, cdmcf refine", COMMAND.format(*paths))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=10, help="of a million cells each; 0 skips")
    parser.add_argument("--millions", type=int, default=10, help="of steps; 0 skips")
    args = parser.parse_args()
    for run, size in [(archives, args.files), (recordings, args.millions)]:
        with tempfile.TemporaryDirectory() as folder:
            if size:
                run(Path(folder), size)


if __name__ == "__main__":
    main()
