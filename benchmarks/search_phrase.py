"""A new phrase over many shots, beside NumPy's product and top 100, and the size of the index.

The embeddings are random, and the text model is the real one. It needs about 6 GB of memory.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from stopwatch import cpu_time

import cdmcf
from cdmcf.search import _embeddings, _videos

WIDTH, SHOTS_A_VIDEO = 768, 1000


def add(index, name, views):
    """Store a video as `add_videos` would. `views` is shots x views x WIDTH."""
    packed = [_embeddings.packed(shot) for shot in views]
    times = [(4.0 * k, 4.0 * k + 4) for k in range(len(views))]
    with index._writing():
        directions = index._database.directions()
        scores = _embeddings.Embeddings(packed, WIDTH).table(directions.values())
        video = _videos.Video(name, name, scores, times=times, embeddings=packed)
        _videos.store(index._database, list(directions), [video])


def main(args, index):
    scorer, rng = cdmcf.search.ZeroShotScorer(), np.random.default_rng(0)
    index.add_videos([], scorer=scorer)
    floats = np.empty((args.shots, WIDTH), np.float32)
    for first in range(0, args.shots, SHOTS_A_VIDEO):
        shape = len(floats[first : first + SHOTS_A_VIDEO]), args.views, WIDTH
        views = _embeddings.unit(rng.random(shape, np.float32) - 0.5)
        floats[first : first + SHOTS_A_VIDEO] = views[:, 0]
        add(index, f"v{first}", views)
    print(f"refining all: {cpu_time(index.refine)[0]:.1f} s")
    add(index, "one more", views)
    print(f"refining one more video: {cpu_time(index.refine)[0]:.2f} s")
    query = "SELECT sum(pgsize) FROM dbstat WHERE name NOT IN ('raw', 'refined')"
    print(f"{index._database.value(query) / len(index):.0f} bytes a shot beside scores")

    def rival(vector):
        scores = floats @ vector
        best = np.argpartition(scores, -100)[-100:]
        return best[np.argsort(-scores[best])]

    print(
        f"first phrase, which reads the file: {cpu_time(lambda: index.search('a deer'))[0]:.1f} s"
    )
    rounds = [
        (
            cpu_time(lambda: rival(floats[0]))[0],
            cpu_time(lambda k=k: index.search(f"{k} red kites", top=100))[0],
            cpu_time(lambda k=k: scorer.embed_texts([f"{k} blue kites"]))[0],
        )
        for k in range(11)
    ]
    numpy, ours, text = 1e3 * np.median(rounds, axis=0)
    print(f"NumPy, on one float32 vector a shot: {numpy:.0f} ms")
    print(f"cdmcf: {ours:.0f} ms, or {ours / numpy:.2f} x, of which the text model {text:.0f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--shots", type=int, default=1_000_000)
    parser.add_argument("--views", type=int, default=2, choices=(1, 2))
    with (
        tempfile.TemporaryDirectory() as folder,
        cdmcf.Index(Path(folder, "index.db"), create=True) as built,
    ):
        main(parser.parse_args(), built)
