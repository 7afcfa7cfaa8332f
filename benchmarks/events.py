"""The decoder's figures in docs/decoder.md. Each set is fitted on one half and judged on the other.

    python benchmarks/events.py FOLDER [f1] [sound] [phases] [precision] [speed]

`sound` needs sed_scores_eval. fit_decoder.py judges the shipped numbers with sets left out.
"""

import argparse
import resource
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from fit_decoder import MIN_EVENTS, read_sets
from protocol import Half, splits
from scipy.special import expit

import cdmcf
from cdmcf import metrics

DESED_STEP = 0.064  # seconds


def fitted(path: Path, **options: Any) -> Iterator[tuple[cdmcf.Refiner, Half]]:
    """A model of each half, with the other half."""
    for pair in splits(path):
        train, test = (half.as_probabilities() for half in pair)
        yield cdmcf.Refiner(**options).fit(train.scores, train.labels, groups=train.groups), test


def f1(folder: Path) -> None:
    rows = {}
    for path, _ in read_sets(folder):
        for side, (model, (scores, labels, groups, _)) in enumerate(fitted(path)):
            tables = (
                metrics.evaluate_events(labels, events, groups=groups)
                for events in (
                    cdmcf.find_events(scores, groups=groups),
                    cdmcf.find_events(scores, model.thresholds_, model=model, groups=groups),
                    cdmcf.find_events(scores, model=model, groups=groups),
                )
            )
            rows[path.stem, side] = [100 * t["f1"][t["true"] >= MIN_EVENTS].mean() for t in tables]
    table = pd.DataFrame(rows, ["cut", "thresholds", "decoded"]).T.groupby(level=0).mean()
    print(pd.concat([table, table.mean().to_frame("mean").T]).round(1).to_string())


def psds(events: pd.DataFrame, labels: np.ndarray, groups: np.ndarray) -> float:
    from sed_scores_eval import intersection_based

    def listed(table: pd.DataFrame) -> Iterator[tuple[str, list[Any]]]:
        for video, own in table.groupby("video", observed=False):
            yield str(video), list(own.drop(columns="video").itertuples(index=False))

    n_steps, width = int(np.unique(groups, return_counts=True)[1].max()), labels.shape[1]
    times, scores = (np.arange(n_steps + 1) * DESED_STEP).round(3), {}
    for video, own in listed(events):
        cells = np.zeros((width, n_steps))
        for concept, start, end, score in own:
            cells[concept, int(start) : int(end)] = score
        columns = {"onset": times[:-1], "offset": times[1:]} | dict(enumerate(cells))
        # Columns of two types give it the writable copy that it needs.
        scores[video] = pd.DataFrame(columns).astype({0: "f4"}).rename(columns=str)
    truth = {
        video: [
            (times[int(start)], times[int(end)], str(concept)) for concept, start, end, _ in own
        ]
        for video, own in listed(cdmcf.find_events(labels, groups=groups))
    }
    durations, rules = (
        dict.fromkeys(scores, times[-1]),
        {"dtc_threshold": 0.7, "gtc_threshold": 0.7},
    )
    return intersection_based.psds(scores, truth, durations, **rules, alpha_st=1, max_efpr=100)[0]


def sound(folder: Path) -> None:
    collar = 0.2 / DESED_STEP
    for name in ("desed", "desed_fdy"):
        for goal in ("overlap", "collar", "psds"):
            figures = []
            path = folder / f"{name}.npz"
            for model, (scores, labels, groups, _) in fitted(path, tune_for=goal, collar=collar):
                events = cdmcf.find_events(scores, model=model, groups=groups)
                table = metrics.evaluate_events(
                    labels, events, match="collar", collar=collar, groups=groups
                )
                figures.append((table["f1"].mean(), psds(events, labels, groups)))
            by_collar, ranked = 100 * np.mean(figures, axis=0)
            print(f"{name}, tuned for {goal}: collar F1 {by_collar:.1f}, PSDS1 {ranked:.1f}")


def phases(folder: Path) -> None:
    figures = [
        metrics.evaluate_segments(
            labels, cdmcf.find_events(scores, model=model, groups=groups), groups=groups
        )
        for model, (scores, labels, groups, _) in fitted(folder / "cholec80.npz")
    ]
    print("cholec80:", (100 * pd.DataFrame(figures).mean()).round(1).to_dict())


def precision(folder: Path) -> None:
    delivered = {}
    for path, _ in read_sets(folder):
        models = fitted(path, precision=0.9)
        for side, (model, (scores, labels, groups, _)) in enumerate(models):
            flagged = model.transform(scores, groups=groups) >= model.thresholds_
            if flagged.sum() >= 20:
                delivered[path.stem, side] = labels[flagged].mean()
    found = pd.Series(delivered)
    print(
        f"precision=0.9 flags 20 steps in {len(found)} halves: median {found.median():.3f}, at "
        f"least 0.9 in {(found >= 0.9).sum()}, lowest {found.min():.2f} ({found.idxmin()[0]})"
    )
    print("birdnet:", found.get("birdnet", pd.Series()).round(3).tolist())


def speed(_: Path) -> None:
    """One long video, which is made without temporary copies so that the peak is the decoder's."""
    rng = np.random.default_rng(0)
    labels = (rng.random((4000, 4)) < 0.1).repeat(25, axis=0)
    block = expit(4 * labels - 3 + rng.standard_normal(labels.shape)).astype(np.float32)
    model = cdmcf.Refiner(n_jobs=1).fit(block, labels, groups="single")
    for copies in (10, 100):
        scores = np.tile(block, (copies, 1))
        before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
        cells = model.predict(scores, groups="single")
        seconds = time.process_time() - start
        grown = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024
        print(
            f"{len(scores):,} steps x 4: {seconds:.2f} s; the peak grew {grown:.0f} MB, of which "
            f"{cells.nbytes / 2**20:.0f} are the result"
        )


def main() -> None:
    cases = {case.__name__: case for case in (speed, f1, sound, phases, precision)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("cases", nargs="*", metavar="CASE")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in args.cases or cases:
        cases[name](args.folder)


if __name__ == "__main__":
    main()
