"""xarray's arrays, whose dimensions and coordinates say what a DataFrame's ids would."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cdmcf._core.arrays import Matrix
from cdmcf.data import frames
from cdmcf.data.containers import Unpacked

VIDEO_NAMES = ("video", "recording", "clip", "file", "batch")
CONCEPT_NAMES = ("concept", "concepts", "class", "classes", "label", "labels", "species", "tag")
ORDER_NAMES = ("step", "start", *frames.TIME_NAMES, *frames.STEP_NAMES)


def unpack(data: Any, what: str, of_vectors: bool) -> Unpacked:
    """The values as (videos x) steps (x concepts). A Dataset's variables are its concepts."""
    is_dataset = hasattr(data, "data_vars")
    array = data.to_dataarray("concept") if is_dataset else data
    if not 1 <= array.ndim <= 3:
        raise ValueError(
            f"{what} has the dimensions {array.dims}; leave steps and concepts, and perhaps videos"
        )
    rows = list(array.dims)
    concept = (
        None if array.ndim == 1 or (of_vectors and array.ndim == 2) else _concept_dim(array, what)
    )
    rows = [dim for dim in rows if dim != concept]
    rows.sort(key=lambda dim: (dim in ORDER_NAMES) - (dim in VIDEO_NAMES))
    ordered = array.transpose(*rows, ...)
    names = None
    if concept in array.coords:
        names = frames.concept_names(array[concept].values.tolist())

    def repack(values: Matrix) -> Any:
        if values.ndim < ordered.ndim:
            coords = {name: c for name, c in array.coords.items() if concept not in c.dims}
            return type(array)(values, coords, rows).transpose(*array.dims, missing_dims="ignore")
        if values.ndim > ordered.ndim:  # a column for each class of some labels
            return type(array)(values, array.coords, [*rows, "concept"])
        result = ordered.copy(deep=False, data=values).transpose(*array.dims)
        result.encoding = {}  # it may pack the numbers in a range that they have left
        return result.to_dataset("concept") if is_dataset else result

    return Unpacked(ordered.values, repack, names, _index(ordered, rows))


def _concept_dim(array: Any, what: str) -> Hashable:
    """The one so named, or else the last that is not known to hold steps or videos."""
    if named := [dim for dim in array.dims if dim in CONCEPT_NAMES]:
        return named[-1]
    taken = {*VIDEO_NAMES, *ORDER_NAMES}
    taken |= {array[name].dims[0] for name in _ids(array) if array[name].ndim == 1}
    free = [dim for dim in array.dims if dim not in taken]
    texts = [dim for dim in free if dim in array.coords and array[dim].dtype.kind in "OUST"]
    if array.ndim == 2 and texts:
        return texts[-1]
    # In a batch, names along an earlier dimension may be those of videos or of concepts.
    if not free or (free[-1] not in texts and set(texts) - {array.dims[0]}):
        raise ValueError(
            f"it is not clear which of the dimensions {array.dims} of the {what} holds the "
            "concepts; rename that one to 'concept'"
        )
    return free[-1]


def _ids(array: Any) -> list[str]:
    return [name for name in ("video", *ORDER_NAMES, "end") if name in array.coords]


def _index(array: Any, rows: Sequence[Hashable]) -> pd.Index | None:
    sizes = {dim: array.sizes[dim] for dim in rows}
    coords = {name: array[name] for name in _ids(array) if set(array[name].dims) <= set(rows)}
    coords = {name: c for name, c in coords.items() if c.ndim or name == "video"}
    if len(rows) == 2 and "video" not in coords and (coords or rows[0] in array.coords):
        coords["video"] = array[rows[0]]
    if "start" in coords and "end" in coords:
        coords = {name: coords[name] for name in ("video", "start", "end") if name in coords}
    keys = {name: c.variable.set_dims(sizes).values.ravel() for name, c in coords.items()}
    if len(rows) == 2 and set(keys) == {"video"}:
        keys["step"] = np.tile(np.arange(sizes[rows[1]]), sizes[rows[0]])
    return frames.index_from(pd.DataFrame(keys, copy=False)) if keys else None
