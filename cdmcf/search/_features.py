"""A query's terms and examples as weighted features, and which views of a shot they match."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cdmcf._core.arrays import Indices, Matrix
from cdmcf._core.errors import warn
from cdmcf.search._embeddings import LIKELY_ABOVE_MEAN
from cdmcf.search._extra import require
from cdmcf.search._query import QueryTerm
from cdmcf.search._scorer import ZeroShotScorer
from cdmcf.search._snapshot import Feature, Snapshot

ADD_EMBEDDINGS = (
    "to search for any words or image, add embeddings with cdmcf index --embed -o INDEX"
)

type WeightedFeatures = dict[Feature, float]


def of_terms(
    terms: Sequence[QueryTerm], snapshot: Snapshot, scorer: ZeroShotScorer | None
) -> WeightedFeatures:
    """Each term counts as the concept that it names or else as a phrase, and where it is said."""
    weights: WeightedFeatures = {}
    remarks, phrases = [], _phrases(terms, snapshot, scorer)
    for term in terms:
        words = term.spoken() if snapshot.n_transcribed else []
        said = [Feature(word, "said") for word in words if len(snapshot.said(word)[0])]
        parts = [(feature, 1 / len(words)) for feature in said]
        if term.concept is not None:
            parts.insert(0, (Feature(term.concept), 1))
        elif (phrase := phrases.get(term.words)) and (
            # For words that are said but not shown, such as a name, the pictures add only noise.
            not said or len(said) < len(words) or snapshot.compared(phrase)[1] >= 0
        ):
            parts.insert(0, (phrase, 1))
        for feature, share in parts:
            weights[feature] = weights.get(feature, 0.0) + share * term.weight
        if not parts:
            near = " or ".join(map(repr, snapshot.vocabulary.near(term.words)))
            remarks.append(repr(term.words) + (f" (did you mean {near}?)" if near else ""))
    if remarks:
        message = f"no concept or subtitle matches {', '.join(remarks)}"
        cure = f"; {ADD_EMBEDDINGS}" if snapshot.n_lacking else ""
        if not weights:
            raise ValueError(
                f"{message}; list the concepts with cdmcf search INDEX --concepts{cure}"
            )
        warn(f"{message}: left out{cure}")
    return weights


def _phrases(
    terms: Sequence[QueryTerm], snapshot: Snapshot, scorer: ZeroShotScorer | None
) -> dict[str, Feature]:
    texts = [term.words for term in terms if term.concept is None and term.words.strip()]
    if scorer is None or not texts:
        return {}
    try:
        directions = scorer.embed_texts(texts) - snapshot.background
    except ImportError as error:  # concepts and subtitles can be searched without it
        warn(str(error))
        return {}
    return {
        text: Feature(text, "phrase", direction[None])
        for text, direction in zip(texts, directions, strict=True)
    }


def of_examples(
    examples: Sequence[Any], snapshot: Snapshot, scorer: ZeroShotScorer | None
) -> WeightedFeatures:
    """Shots, image files or PIL images, which together weigh as much as one word."""
    weights: WeightedFeatures = {}
    shots = snapshot.find([example for example in examples if isinstance(example, str)])
    for number, example in enumerate(examples, 1):
        if scorer is None:
            cure = ADD_EMBEDDINGS if snapshot.n_lacking else "mark shots as relevant instead"
            raise ValueError(f"the index has no embeddings to compare an example with; {cure}")
        name = os.fspath(example) if isinstance(example, str | os.PathLike) else f"image {number}"
        if name not in shots:
            vectors = scorer.embed_images([_image(example)])
        elif not len(vectors := snapshot.views(np.array([shots[name]]))[0]):
            raise ValueError(f"the shot {name} has no embedding; {ADD_EMBEDDINGS}")
        weights[Feature(name, "like", vectors)] = 1 / len(examples)
    return weights


def _image(example: Any) -> Any:
    pillow, operations = require("PIL.Image"), require("PIL.ImageOps")
    if isinstance(example, pillow.Image):
        return operations.exif_transpose(example).convert("RGB")
    if not isinstance(example, str | os.PathLike):
        raise ValueError(
            f"an example is a shot, a file or a PIL image, not {type(example).__name__}"
        )
    if not Path(example).is_file():
        raise ValueError(
            f"{example} is neither an image file nor a shot; "
            "take shots' names from the column 'shot' of a search"
        )
    try:
        with pillow.open(example) as image:
            return _image(image)
    except (OSError, pillow.DecompressionBombError) as error:
        raise ValueError(
            f"cannot read {example} as an image ({error}); give a JPEG or PNG"
        ) from None


def match_views(
    weights: WeightedFeatures, snapshot: Snapshot, places: Indices
) -> tuple[list[int], list[str]]:
    """The view of each shot that fits the query best, and the words that none seems to show."""
    wanted: dict[Feature, Matrix] = {}
    for feature, weight in weights.items():
        if weight > 0 and feature.vectors is not None:
            wanted[feature] = feature.vectors
        elif weight > 0 and feature.kind == "concept" and feature.name in snapshot.directions:
            wanted[feature] = snapshot.directions[feature.name][None]
    best, texts = [0] * len(places), [feature for feature in wanted if feature.kind != "like"]
    logits = []
    for rank, views in enumerate(snapshot.views(places) if wanted else []):
        if len(views):
            fits = {feature: (views @ wanted[feature].T).max(axis=1) for feature in wanted}
            best[rank] = int(np.argmax(sum(weights[feature] * fits[feature] for feature in fits)))
            logits.append([fits[feature].max() - LIKELY_ABOVE_MEAN for feature in texts])
    if not logits or not texts:
        return best, []
    likeliest = max(logits, key=min)
    return best, [
        feature.name for feature, logit in zip(texts, likeliest, strict=True) if logit < 0
    ]
