"""Refine a simulated detector, to show what the methods do."""

import argparse

import cdmcf
from cdmcf.cli import methods


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--method", choices=methods.METHODS, default=methods.DEFAULT_METHOD)


def run(args: argparse.Namespace) -> None:
    labels, videos = cdmcf.simulate.concept_labels(n_videos=120, random_state=0)
    scores = cdmcf.simulate.detector_scores(labels, average_precision=0.4, random_state=0)
    train, test = videos < 60, videos >= 60
    print(
        f"Simulated data: {labels.shape[1]} concepts in {videos[-1] + 1} videos, half of them "
        "labelled.\nIts errors are independent, so expect smaller gains from a real detector.\n"
    )
    method = getattr(cdmcf, methods.METHODS[args.method])
    given = {
        "nothing": (None, None),
        "labels": (None, labels[train]),
        "scores with labels": (scores[train], labels[train]),
    }
    raw = cdmcf.metrics.mean_average_precision(labels[test], scores[test])
    print(f"{'mean AP of the raw scores':44}{raw:.3f}")
    for name, training in given.items():
        if args.method != "mcf" or name != "nothing":
            model = method().fit(*training, groups=videos[train])
            refined = model.score(scores[test], labels[test], groups=videos[test])
            print(f"{f'after {method.__name__}, given {name}':44}{refined:.3f}")
    print(f"\nKernels: {cdmcf.instruction_set()}. For your own files, see 'cdmcf refine --help'.")
