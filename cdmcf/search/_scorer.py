"""Scores of images for any named concept, from an image-text model."""

import os
import re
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
type Scorer = Callable[[list[Any], list[str]], ArrayLike]

DEFAULT_MODEL = "google/siglip-base-patch16-224"
PROMPT = "a photo of {}."
_PROMPTS_A_BATCH = 32


class ZeroShotScorer:
    """An image-text model, which scores images for any words.

    The model is loaded, and downloaded if need be, on first use. It runs on a GPU if PyTorch has
    one. Pass a scorer to `Index.add_videos` to share one loaded model among indexes.

    Parameters
    ----------
    model : str or path-like
        A SigLIP or CLIP model, by its name on Hugging Face or by its folder.

    Examples
    --------
    >>> import cdmcf
    >>> scorer = cdmcf.search.ZeroShotScorer()
    >>> scorer.name
    'google/siglip-base-patch16-224'
    >>> scorer([image], ["deer", "car"]).shape  # doctest: +SKIP
    (1, 2)
    """

    def __init__(self, model: PathLike = DEFAULT_MODEL) -> None:
        self.name = str(Path(model).resolve()) if Path(model).is_dir() else os.fspath(model)
        self._texts: dict[str, Matrix] = {}

    def __call__(self, images: Sequence[Any], concepts: Sequence[str]) -> Matrix:
        """The model's own logit of each PIL image (a row) for each concept (a column)."""
        model, _ = self._loaded
        bias = model.logit_bias.item() if hasattr(model, "logit_bias") else 0.0
        return self.embed_images(images) @ self.embed_texts(concepts).T + bias

    def embed_images(self, images: Sequence[Any]) -> Matrix:
        """Embed images.

        Parameters
        ----------
        images : sequence of PIL.Image.Image

        Returns
        -------
        numpy.ndarray
            A row of length 1 for each image.

        Examples
        --------
        >>> import cdmcf
        >>> cdmcf.search.ZeroShotScorer().embed_images([image]).shape  # doctest: +SKIP
        (1, 768)
        """
        model, processor = self._loaded
        return _embed(model.get_image_features, processor(images=list(images), return_tensors="pt"))

    def embed_texts(self, texts: Sequence[str]) -> Matrix:
        """Embed "a photo of a *text*." for each text.

        Parameters
        ----------
        texts : sequence of str

        Returns
        -------
        numpy.ndarray
            A row for each text, scaled so that its product with an image's row is in logits.

        Examples
        --------
        >>> import cdmcf
        >>> cdmcf.search.ZeroShotScorer().embed_texts(["deer"]).shape  # doctest: +SKIP
        (1, 768)
        """
        model, processor = self._loaded
        new = [text for text in dict.fromkeys(texts) if text not in self._texts]
        for first in range(0, len(new), _PROMPTS_A_BATCH):
            batch = new[first : first + _PROMPTS_A_BATCH]
            # SigLIP reads the last position, so other padding would let one prompt change another.
            tokens = processor(
                text=list(map(_prompt, batch)),
                padding="max_length",
                max_length=model.config.text_config.max_position_embeddings,
                truncation=True,
                return_tensors="pt",
            )
            self._texts.update(zip(batch, _embed(model.get_text_features, tokens), strict=True))
        return np.array([self._texts[text] for text in texts]) * model.logit_scale.exp().item()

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
        device = (
            torch.accelerator.current_accelerator() if torch.accelerator.is_available() else "cpu"
        )
        return model.to(device, torch.float32), processor


def _prompt(text: str) -> str:
    words = " ".join(text.encode(errors="replace").decode().lower().replace("_", " ").split())
    return PROMPT.format(words if re.match("(an?|the) ", words) else f"a {words}")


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
