"""Scores of images for any named concept, from an image-text model."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cdmcf._core.arrays import Matrix
from cdmcf._core.paths import PathLike
from cdmcf.search._extra import require

# PIL images and concept names in, images x concepts out.
Scorer = Callable[[list[Any], list[str]], ArrayLike]

DEFAULT_MODEL = "google/siglip-base-patch16-224"
PROMPT = "This is a photo of {}."
_PROMPTS_A_BATCH = 32


class ZeroShotScorer:
    """The logits of a SigLIP or CLIP model, named as on Hugging Face or by its folder.

    The model is loaded, and downloaded if need be, on the first call.
    """

    def __init__(self, model: PathLike = DEFAULT_MODEL) -> None:
        self.name = str(Path(model).resolve()) if Path(model).is_dir() else os.fspath(model)
        self._texts: dict[str, Matrix] = {}

    def __call__(self, images: Sequence[Any], concepts: Sequence[str]) -> Matrix:
        """The logit of each PIL image (a row) for each concept (a column)."""
        model, processor = self._loaded
        new = [name for name in concepts if name not in self._texts]
        for first in range(0, len(new), _PROMPTS_A_BATCH):
            names = new[first : first + _PROMPTS_A_BATCH]
            # SigLIP reads the last position, so other padding would let one prompt change another.
            tokens = processor(
                text=[PROMPT.format(name) for name in names],
                padding="max_length",
                max_length=model.config.text_config.max_position_embeddings,
                truncation=True,
                return_tensors="pt",
            )
            self._texts.update(zip(names, _embed(model.get_text_features, tokens), strict=True))
        pixels = processor(images=list(images), return_tensors="pt")
        texts = np.array([self._texts[name] for name in concepts])
        cosines = _embed(model.get_image_features, pixels) @ texts.T
        bias = model.logit_bias.item() if hasattr(model, "logit_bias") else 0.0
        return cosines * model.logit_scale.exp().item() + bias

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        torch, transformers = require("torch"), require("transformers")
        try:
            with _quiet(transformers.logging):
                model, processor = (
                    kind.from_pretrained(self.name, trust_remote_code=False)
                    for kind in (transformers.AutoModel, transformers.AutoProcessor)
                )
        except (OSError, ValueError) as error:
            reason = str(error).partition("\n")[0]
            raise ValueError(f"cannot load the model {self.name}: {reason}") from error
        if not all(hasattr(model, part) for part in ("get_text_features", "logit_scale")):
            raise ValueError(f"{self.name} does not match images with text; name a SigLIP or CLIP")
        return model.to("cuda" if torch.cuda.is_available() else "cpu", torch.float32), processor


def _embed(tower: Any, inputs: Any) -> Matrix:
    with require("torch").inference_mode():
        vectors = tower(**inputs.to(tower.__self__.device)).pooler_output.cpu().numpy()
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@contextmanager
def _quiet(logging: Any) -> Iterator[None]:
    """Loading the default model logs remarks on token ids that it never uses."""
    level = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(level)


def scorer_name(scorer: Scorer) -> str:
    """What the index remembers, so as to refuse scores that cannot be compared with its own."""
    if isinstance(scorer, ZeroShotScorer):
        return f"model {scorer.name}"
    return f"function {getattr(scorer, '__name__', type(scorer).__name__)}"
