"""NumPy archives: `scores` or `labels`, with `concepts`, `groups`, and `step` or times."""

import zipfile
import zlib
from pathlib import Path

import numpy as np
import pandas as pd

from cdmcf._core.errors import some_of
from cdmcf.io._keys import in_seconds
from cdmcf.io.options import Content, Options
from cdmcf.io.parts import Part


def read_npz(path: Path, name: str, content: Content, options: Options) -> Part:
    """Read an archive. Without `step` or times, the rows of a video are its steps in order."""
    wanted = f"{content}s"
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            held = list(archive)
            keys = {wanted, "concepts", "groups", "step", "start", "end"}.intersection(held)
            arrays = {key: np.asarray(archive[key]) for key in keys}
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(
            f"{path} is no NPZ archive of numbers and strings ({error}); save it again, with "
            "names as arrays of str"
        ) from None
    values = arrays.pop(wanted, np.empty(0))
    if values.ndim != 2 or values.dtype.kind not in "biuf":
        raise ValueError(
            f"{path} needs an array {wanted!r} of steps x concepts; it has {some_of(held)}"
        )
    concepts = arrays.pop("concepts", np.arange(values.shape[1])).astype(str)
    if concepts.shape != values.shape[1:] or len(set(concepts)) < len(concepts):
        raise ValueError(f"{path}: 'concepts' must name each of the {values.shape[1]} columns once")
    for key, array in arrays.items():
        if array.shape != values.shape[:1]:
            raise ValueError(f"{path}: {key!r} must have one value for each of {len(values)} rows")

    codes, videos = pd.factorize(arrays.get("groups", np.full(len(values), name)))
    if (codes < 0).any():
        raise ValueError(f"{path}: 'groups' holds NaN; give each row a video")
    rows = pd.DataFrame({"video": videos.astype(str).astype(object)[codes]})
    if {"start", "end"} <= set(arrays):
        rows["start"], rows["end"] = arrays["start"].astype(float), arrays["end"].astype(float)
        if not (rows["end"] - rows["start"]).between(0, np.inf, inclusive="left").all():
            raise ValueError(f"{path}: 'start' and 'end' must be finite seconds, in that order")
    else:
        rows["step"] = arrays["step"] if "step" in arrays else rows.groupby(codes).cumcount()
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
        None if "groups" in arrays else name,
    )
