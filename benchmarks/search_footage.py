"""The share of indexing that is spent in the model, and the size of the index.

python benchmarks/search_footage.py FOLDER_OF_VIDEOS NEW_INDEX
"""

import argparse
import time

import numpy as np

import cdmcf


def clocks():
    return np.array([time.perf_counter(), time.process_time(), time.thread_time()])


class TimedScorer(cdmcf.search.ZeroShotScorer):
    spent, n_frames = np.zeros(3), 0

    def embed_images(self, images):
        start = clocks()
        vectors = super().embed_images(images)
        self.spent, self.n_frames = self.spent + clocks() - start, self.n_frames + len(images)
        return vectors


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("videos")
    parser.add_argument("index")
    args, scorer = parser.parse_args(), TimedScorer()
    scorer.embed_texts(cdmcf.search.DEFAULT_CONCEPTS)  # loading and prompts are paid only once
    start = clocks()
    with cdmcf.Index(args.index, create=True) as index:
        index.add_videos(args.videos, scorer=scorer)
        n_shots = len(index)
    wall, cpu, _ = clocks() - start
    print(f"{n_shots} shots, {scorer.n_frames} frames: {wall:.0f} s, and {cpu:.0f} s of CPU")
    print(f"{cpu / scorer.n_frames:.2f} s of CPU a frame")
    print(f"in the model: {scorer.spent[0] / wall:.0%} of the time")
    print(f"with OMP_NUM_THREADS=1, {scorer.spent[2] / cpu:.0%} of the CPU time")
