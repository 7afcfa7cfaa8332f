"""What refining and feedback add to a query's AP.

    python benchmarks/search.py pairs SET.npz ...
    python benchmarks/search.py feedback SET.npz ...

A set holds `scores` and `labels`, both steps x concepts, and each step's video as `groups`.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import workload

import cdmcf
from cdmcf.search import _ranking
from cdmcf.search._snapshot import Feature

MIN_RELEVANT = 5
MARKED = 20


def collections(paths):
    """Each set as an index, with its labels and every pair that occurs together often enough."""
    for path in paths:
        data = np.load(path)
        labels = data["labels"] > 0
        together = labels.T.astype(np.float32) @ labels
        pairs = np.argwhere(np.triu(together, 1) >= MIN_RELEVANT)
        with (
            tempfile.TemporaryDirectory() as folder,
            cdmcf.Index(Path(folder, "index.db"), create=True) as index,
        ):
            scores = workload.frame(data["scores"], pd.factorize(data["groups"])[0])
            index.add_scores(scores, scale=str(data.get("scale", "probability")))
            yield path.stem, index, labels, pairs


def precision(index, weights, relevant, raw=False, left_out=()):
    """The AP of a whole ranking, with ties as one threshold; `search` returns only its top."""
    with index._reading(raw) as snapshot:
        total = _ranking.sums({Feature(name): w for name, w in weights.items()}, snapshot)
        kept = np.ones(len(total), bool)
        kept[snapshot.places(left_out)] = False
    return cdmcf.metrics.average_precision(relevant[kept], total[kept])


def pairs(args):
    print(f"{'':14}{'queries':>8}{'raw':>8}{'refined':>8}{'gain':>8}")
    for name, index, labels, found in collections(args.sets):
        queries = [({f"c{a}": 1, f"c{b}": 1}, labels[:, a] & labels[:, b]) for a, b in found]
        raw, refined = (np.mean([precision(index, *q, r) for q in queries]) for r in (True, False))
        print(f"{name:14}{len(found):8}{raw:8.4f}{refined:8.4f}{refined / raw - 1:+8.1%}")


def feedback(args):
    """The first shots of each query are marked, and the AP is that of the rest."""
    print(f"{'':14}{'queries':>8}{'before':>8}{'after':>8}{'gain':>8}")
    for name, index, labels, found in collections(args.sets):
        keys, results = index.scores().index, []
        for a, b in np.random.default_rng(0).permutation(found)[:100]:
            query, relevant = {f"c{a}": 1, f"c{b}": 1}, labels[:, a] & labels[:, b]
            shots = index.search(query, top=MARKED).shots
            hits = relevant[keys.get_indexer(pd.MultiIndex.from_frame(shots[["video", "step"]]))]
            if 0 < hits.sum() < relevant.sum():
                seen = shots["shot"].to_numpy()
                weights = index.search(query, relevant=seen[hits], irrelevant=seen[~hits]).weights
                results.append(
                    [precision(index, w, relevant, left_out=seen) for w in (query, weights)]
                )
        before, after = np.mean(results, axis=0)
        print(f"{name:14}{len(results):8}{before:8.4f}{after:8.4f}{after / before - 1:+8.1%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    jobs = {job.__name__: job for job in (pairs, feedback)}
    parser.add_argument("job", choices=jobs)
    parser.add_argument("sets", nargs="+", type=Path)
    arguments = parser.parse_args()
    jobs[arguments.job](arguments)
