"""NumPy's files: one array, or an archive of `scores` or `labels` with their names and keys."""

import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cdmcf._core.errors import some_of
from cdmcf.io._parsing.keys import in_seconds
from cdmcf.io._sheets.opening import check_expansion
from cdmcf.io.options import Content, Options
from cdmcf.io.parts import Part, check_size

SUFFIXES = (".npy", ".npz")

MAPPED_PAST_THE_END = 8  # Windows calls it "not enough memory"


def read(path: Path, name: str, content: Content, options: Options) -> Part:
    """Without `step` or times, the rows of a video are its steps in order."""
    arrays, held = _load(path, f"{content}s")
    values, concepts = arrays.pop(f"{content}s", np.empty(())), arrays.pop("concepts", None)
    sparse = bool(arrays.pop("sparse", np.False_).all())
    is_classes = content == "label" and values.ndim == 1 and values.dtype.kind in "iuU"
    if is_classes and (
        values.dtype.kind == "U"
        or values.max(initial=0) > 1
        or np.size(() if concepts is None else concepts) > 1
    ):
        values, concepts = _one_hot(path, values, concepts)
    else:
        is_classes, values = False, values[:, None] if values.ndim == 1 else values
    if values.ndim != 2 or values.dtype.kind not in "biuf":
        raise ValueError(f"{path} needs an array '{content}s' of steps x concepts; it has {held}")
    if concepts is None and values.shape[1] == 1 and options.concept_name:
        concepts = np.array([options.concept_name])
    concepts = (np.arange(values.shape[1]) if concepts is None else concepts).astype(str)
    if concepts.shape != values.shape[1:] or len(set(concepts)) < len(concepts):
        raise ValueError(f"{path}: 'concepts' must name each of the {values.shape[1]} columns once")
    rows = _rows(path, name, arrays, len(values))
    values = values.astype(np.promote_types(values.dtype, np.float32), copy=False)
    if content == "label":
        if not (np.isin(values, (-1, 0, 1)) | np.isnan(values)).all():
            raise ValueError(f"{path}: 'labels' may hold only 1, 0, or -1 for unknown")
        values[values < 0] = np.nan
    keep = options.kept(concepts.tolist())
    return Part(
        path,
        "detections" if options.sparse and content == "score" else "steps",
        in_seconds(rows, options.step),
        concepts[keep].tolist(),
        values if len(keep) == len(concepts) else values[:, keep],
        file_videos=[] if "groups" in arrays else [name],
        named_by_file="groups" not in arrays,
        only_positives=is_classes and not np.isnan(values).any(),
        attrs={"sparse": True} if sparse else {},
    )


def _load(path: Path, wanted: str) -> tuple[dict[str, NDArray[Any]], str]:
    """Return the arrays that are of use, and in words what the file holds."""
    keys = {wanted, "concepts", "groups", "step", "start", "end", "sparse"}
    try:
        if path.suffix.lower() == ".npy":
            # As a map, a header that promises more than the file has is an error, and no memory.
            array = np.array(np.lib.format.open_memmap(path, "r"))
            return {wanted: array}, f"the shape {array.shape}, of {array.dtype}"
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            members = zipfile.ZipFile(file).infolist()
            used = [i for i in members if i.filename.removesuffix(".npy") in keys]
            sizes = sum(i.compress_size for i in used), sum(i.file_size for i in used)
            check_expansion(*sizes)
            arrays = {key: np.asarray(archive[key]) for key in keys.intersection(archive)}
            return arrays, some_of(list(archive))
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error, OSError) as error:
        if isinstance(error, OSError) and getattr(error, "winerror", None) != MAPPED_PAST_THE_END:
            raise
        raise ValueError(
            f"{path} is no NumPy file of numbers and strings ({error}); save it again, with "
            "names as arrays of str"
        ) from None
    except OverflowError as error:
        raise ValueError(f"{path} {error}") from None


def _one_hot(
    path: Path, classes: NDArray[Any], concepts: NDArray[Any] | None
) -> tuple[NDArray[np.int8], NDArray[Any]]:
    """Lay out one class a step: names, or numbers among the concepts, with -1 for unknown."""
    unknown = classes == ("" if classes.dtype.kind == "U" else -1)
    if concepts is None:
        concepts = np.unique(classes[~unknown])
    elif classes.dtype.kind != "U":
        concepts = concepts.ravel()
    names = concepts if classes.dtype.kind == concepts.dtype.kind else np.arange(len(concepts))
    check_size(len(classes), len(concepts))
    values = (classes[:, None] == names).astype(np.int8)
    if (wrong := ~values.any(axis=1) & ~unknown).any():
        raise ValueError(f"{path}: the class {classes[wrong][0]} is not among its 'concepts'")
    values[unknown] = -1
    return values, concepts


def _rows(path: Path, name: str, keys: dict[str, NDArray[Any]], n_rows: int) -> pd.DataFrame:
    for key, array in keys.items():
        if array.shape != (n_rows,):
            raise ValueError(f"{path}: {key!r} must have one value for each of {n_rows} rows")
    codes, videos = pd.factorize(keys["groups"] if "groups" in keys else np.full(n_rows, name))
    if (codes < 0).any():
        raise ValueError(f"{path}: 'groups' holds NaN; give each row a video")
    rows = pd.DataFrame({"video": videos.astype(str).astype(object)[codes]})
    if {"start", "end"} <= set(keys):
        rows["start"], rows["end"] = keys["start"].astype(float), keys["end"].astype(float)
        if not (rows["end"] - rows["start"]).between(0, np.inf, inclusive="left").all():
            raise ValueError(f"{path}: 'start' and 'end' must be finite seconds, in that order")
    else:
        rows["step"] = keys["step"] if "step" in keys else rows.groupby(codes).cumcount()
    return rows
