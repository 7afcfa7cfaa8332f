"""CPU seconds of events, metrics and the report on simulated tables, each beside an alternative.

Run: OMP_NUM_THREADS=1 python benchmarks/results.py (needs the extras test and oracles).
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytrec_eval
from scipy import ndimage
from sklearn.metrics import average_precision_score

import cdmcf
from cdmcf import metrics

SHAPES = {"79,484 x 374": (124, 641, 374), "100,000 clips of 10 x 10": (100_000, 10, 10)}
THRESHOLD = 2.0


def seconds(job):
    started = time.process_time()
    job()
    return time.process_time() - started


def show(name, ours, rival=None, job=None, repeats=1):
    line = f"  {name:18}{seconds(ours):7.2f} s"
    print(f"{line}{repeats * seconds(job):9.2f} s  {rival}" if job else line, flush=True)


def labelled_events(scores, n_videos):
    """The bounds and peak of each run, which needs videos of one length and no gaps."""
    cube = scores.reshape(n_videos, -1, scores.shape[1])
    along_time = np.zeros((3, 3, 3), bool)
    along_time[1, :, 1] = True
    active = cube >= THRESHOLD
    runs, count = ndimage.label(active, along_time)
    peaks = ndimage.maximum(cube[active], runs[active], np.arange(1, count + 1))
    return ndimage.find_objects(runs), peaks


def time_tables(n_videos, n_steps, n_concepts, folder):
    rng = np.random.default_rng(0)
    truth, videos = cdmcf.simulate.concept_labels(n_videos, n_steps, n_concepts, rng)
    noise = rng.standard_normal(truth.shape)
    start = np.tile(np.arange(n_steps) * 3.0, n_videos)
    ids = pd.DataFrame({"video": videos.astype(str), "start": start, "end": start + 3})
    index, names = pd.MultiIndex.from_frame(ids), [f"c{k}" for k in range(n_concepts)]
    old, new = truth + noise, 2 * truth + noise
    labels, raw, refined = (pd.DataFrame(x, index, names) for x in (truth, old, new))

    def one_resample():
        drawn = rng.integers(n_videos, size=n_videos)
        rows = (drawn[:, None] * n_steps + np.arange(n_steps)).ravel()
        return [metrics.average_precision(truth[rows], x[rows], n_jobs=1) for x in (old, new)]

    show(
        "find_events",
        lambda: cdmcf.find_events(refined, THRESHOLD),
        "scipy.ndimage",
        lambda: labelled_events(new, n_videos),
    )
    show(
        "average_precision",
        lambda: metrics.average_precision(labels, refined, n_jobs=1),
        "scikit-learn",
        lambda: average_precision_score(truth, new, average=None),
    )
    show(
        "compare",
        lambda: metrics.compare(labels, raw, refined, n_jobs=1),
        "1,000 x one plain resample",
        one_resample,
        repeats=1000,
    )
    show("write_report", lambda: cdmcf.write_report(raw, refined, labels, folder / "r", n_jobs=1))


def time_run(n_topics=346, n_ranked=2000, n_pooled=5000):
    rng = np.random.default_rng(0)

    def table(count, name, values):
        shots = np.concatenate([rng.permutation(20_000)[:count] for _ in range(n_topics)])
        topics = np.arange(n_topics).repeat(count).astype(str)
        return pd.DataFrame({"topic": topics, "shot": shots.astype(str), name: values(len(shots))})

    run = table(n_ranked, "score", rng.random)
    qrels = table(n_pooled, "relevance", lambda size: rng.integers(-1, 2, size))

    def nested(rows, name):
        return {
            topic: dict(zip(own["shot"].tolist(), own[name].tolist(), strict=True))
            for topic, own in rows.groupby("topic")
        }

    def trec_eval():
        judge = pytrec_eval.RelevanceEvaluator(nested(qrels, "relevance"), {"infAP"})
        return judge.evaluate(nested(run, "score"))

    print(f"{n_topics} topics, {n_ranked:,} ranked and {n_pooled:,} pooled shots each")
    show("evaluate_run", lambda: metrics.evaluate_run(run, qrels), "pytrec_eval", trec_eval)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for title, shape in SHAPES.items():
            print(title)
            time_tables(*shape, Path(scratch))
    time_run()
