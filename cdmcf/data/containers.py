"""What users keep scores and labels in, unpacked to one array, with the way back.

No library is imported to recognise its objects: a caller who has one has imported it.
"""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from cdmcf._core.arrays import Indices, Matrix, RowIndex

UNKNOWN = -1  # as a label, and as the place of what is not there


@dataclass(frozen=True)
class Unpacked:
    """The steps of all videos, end to end: a row of concepts for each, or one value."""

    values: Matrix
    repack: Callable[[Matrix], Any] | None = None  # for results of either shape; None for NumPy
    names: list[str] | None = None
    index: RowIndex | None = None
    lengths: Indices | None = None  # of the videos, if they came apart
    sparse: bool = False
    own_index: RowIndex | None = None


def is_a(data: object, module: str, *classes: str) -> bool:
    library = sys.modules.get(module)
    return library is not None and isinstance(data, tuple(getattr(library, c) for c in classes))


def depth(data: Any) -> int:
    """`np.ndim` that converts nothing, and so allows videos of different lengths."""
    if hasattr(data, "shape"):
        return len(data.shape)
    if is_a(data, "xarray", "Dataset"):
        return 1 + len(data.sizes)
    if isinstance(data, dict):
        data = list(data.values())
    if isinstance(data, Sequence) and not isinstance(data, str | bytes):
        return 1 + max(map(depth, (*data[:1], *data[-1:])), default=0)
    return 2 if hasattr(data, "columns") else 0


def count(data: Any) -> int:
    """`len`, which SciPy's sparse arrays refuse."""
    return int(data.shape[0]) if hasattr(data, "shape") else len(data)


def is_rectangular(data: Any, n_axes: int) -> bool:
    """Whether `data` has that many axes, and all that lies along the first is of one length."""
    if isinstance(data, dict) or depth(data) != n_axes:
        return False
    return not isinstance(data, list | tuple) or len(set(map(count, data))) == 1


def unpack(data: Any, what: str, lengths: Any = None, *, of_vectors: bool = False) -> Unpacked:
    """`lengths` cut the padding off a batch. With `of_vectors`, a video is one value a step."""
    is_listed = isinstance(data, list | tuple | dict)
    if is_listed and depth(data) >= 3 - of_vectors:
        found = _from_videos(data, what)
        if lengths is not None and not np.array_equal(_counts(lengths), np.asarray(found.lengths)):
            raise ValueError(
                f"lengths differ from those of the videos in {what}; leave lengths out, or stack "
                "padded videos into one array"
            )
        return found
    if isinstance(data, dict):
        raise ValueError(f"{what} is a dict, but not of videos; make a DataFrame of its columns")
    found = _from_one(data, what, of_vectors)
    if found.values.ndim == 3 - of_vectors:
        return _without_padding(found, what, lengths)
    if lengths is None:
        return found
    counts = _counts(lengths)
    if counts.sum() != len(found.values):
        raise ValueError(
            f"lengths add up to {counts.sum():,}, but there are {len(found.values):,} rows of "
            f"{what}; give each video's number of steps, or a batch of videos x steps x concepts"
        )
    return replace(found, lengths=counts)


def array_of(data: Any, what: str) -> Matrix:
    """Any array, tensor or nested list as NumPy's, with NaN where a cell is masked."""
    if is_a(data, "torch", "Tensor"):
        if data.is_nested:
            raise ValueError(f"{what} is a nested tensor; pass its videos as a list, with unbind()")
        data = data.detach().to_dense()
        is_narrow = data.is_floating_point() and data.element_size() < 4  # NumPy has no bfloat16
        return np.asarray((data.float() if is_narrow else data).numpy(force=True))
    if isinstance(data, list | tuple) and data and is_a(data[0], "torch", "Tensor"):
        return _stacked([array_of(row, what) for row in data], what)
    if hasattr(data, "toarray"):
        return np.asarray(data.toarray())
    if isinstance(data, np.ndarray) and hasattr(data, "mask"):
        blank = np.nan if data.dtype.kind in "biuf" else None
        return np.where(np.ma.getmaskarray(data), blank, np.asarray(data))  # type: ignore[arg-type]
    if isinstance(data, list | tuple) and depth(data) == 1 and str in map(type, data):
        return np.array(data, object)  # or else a NaN among names would become the name "nan"
    return _stacked(data, what)


def take_columns(values: Matrix, columns: Indices | None, absent: float | None = None) -> Matrix:
    """Those columns; where there is none, `absent`: by default an unobserved score or label."""
    if columns is None:
        return values
    taken = values.take(columns, axis=1)
    taken[:, columns < 0] = unobserved(values) if absent is None else absent
    return taken


def unobserved(values: Matrix) -> float:
    return np.nan if values.dtype.kind == "f" else UNKNOWN


def _stacked(rows: Any, what: str) -> Matrix:
    try:
        return np.asarray(rows)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{what} must be a table of numbers: {error}") from None


def _from_one(data: Any, what: str, of_vectors: bool) -> Unpacked:
    if type(data) is np.ndarray:
        return Unpacked(data)
    if is_a(data, "torch", "Tensor"):
        return Unpacked(array_of(data, what), partial(_as_tensor, data))
    if is_a(data, "xarray", "DataArray", "Dataset"):
        from cdmcf.data import xarrays

        return xarrays.unpack(data, what, of_vectors)
    if not isinstance(data, np.ndarray | list | tuple):
        from cdmcf.data import frame_libraries

        if (found := frame_libraries.unpack(data, what)) is not None:
            return found
    values = array_of(data, what)
    if values.ndim == 0 or hasattr(data, "columns"):  # whose names must not be ignored
        raise ValueError(
            f"{what} must be an array, a tensor, a DataFrame or a list of them, not "
            f"{type(data).__name__}; convert it, or if it names a file, read that first"
        )
    return Unpacked(values)


def _as_tensor(source: Any, values: Matrix) -> Any:
    if values.dtype.kind not in "biuf":
        return values
    torch = sys.modules["torch"]
    # Some devices have no float64, and 16 bits would tie scores that differ.
    if values.dtype.kind == "f" and source.dtype != torch.float64:
        values = values.astype(np.float32)
    return torch.from_numpy(values).to(source.device)


def _counts(lengths: Any) -> Indices:
    counts = array_of(lengths, "lengths")
    is_whole = (
        counts.dtype.kind in "iuf" and (np.isfinite(counts) & (counts == counts.round())).all()
    )
    if counts.ndim != 1 or not is_whole or (counts < 0).any():
        raise ValueError("lengths must be a whole number of steps, 0 or more, for each video")
    return counts.astype(np.int64)


def _without_padding(batch: Unpacked, what: str, lengths: Any) -> Unpacked:
    n_videos, n_steps, *width = batch.values.shape
    counts = np.full(n_videos, n_steps, np.int64) if lengths is None else _counts(lengths)
    if len(counts) != n_videos or counts.max(initial=0) > n_steps:
        raise ValueError(
            f"{what} has {n_videos:,} videos of {n_steps:,} steps, but lengths has {len(counts):,} "
            f"of up to {counts.max(initial=0):,}; put the videos first, then the steps"
        )
    values, index = batch.values.reshape(n_videos * n_steps, *width), batch.index
    real = (np.arange(n_steps) < counts[:, None]).ravel()
    is_padded = not real.all()
    if is_padded:
        values, index = values.compress(real, axis=0), None if index is None else index[real]

    def repack(results: Matrix) -> Any:
        if is_padded:
            kind = results.dtype.kind
            blank = 0 if results.ndim == 2 else UNKNOWN if kind == "i" else None  # 0 is a class
            last = np.full((1, *results.shape[1:]), blank, object if kind == "U" else results.dtype)
            # Taking rows is several times as fast as assigning to them.
            results = (results if len(results) else last).astype(last.dtype, copy=False)
            results = results.take(np.cumsum(real) - 1, axis=0, mode="clip")
            results[np.flatnonzero(~real)] = last
        padded = results.reshape(n_videos, n_steps, *results.shape[1:])
        return padded if batch.repack is None else batch.repack(padded)

    return Unpacked(values, repack, batch.names, index, counts)


def _from_videos(data: Any, what: str) -> Unpacked:
    ids = list(data) if isinstance(data, dict) else None
    videos = [_from_one(video, what, False) for video in (data if ids is None else data.values())]
    counts = np.array([len(video.values) if video.values.ndim else 0 for video in videos], np.int64)
    # An empty list cannot say how many concepts it has none of.
    given = [(k, v) for k, v in enumerate(videos) if v.values.shape != (0,)] or [(0, videos[0])]
    first = given[0][1]
    for k, video in given:
        by_name = video.names and first.names and video.values.ndim == first.values.ndim
        is_alike = video.values.shape[1:] == first.values.shape[1:] and video.values.ndim > 0
        if not by_name and (not is_alike or (video.values.ndim > 1 and video.names != first.names)):
            raise ValueError(
                f"video {k if ids is None else ids[k]!r} of the {what} has the shape "
                f"{video.values.shape} and the first {first.values.shape}; give each as steps x "
                "concepts, and name the concepts in all or in none"
            )
    names, parts, own = first.names, [video.values for _, video in given], {}
    if first.values.ndim == 2 and names and any(video.names != names for _, video in given):
        names = list(dict.fromkeys(name for _, video in given for name in video.names or ()))
        places = {name: place for place, name in enumerate(names)}
        own = {k: np.array([places[name] for name in video.names or ()]) for k, video in given}
        dtype = np.result_type(np.float32, *{part.dtype for part in parts})
        parts = [
            np.full((counts[k], len(names)), 0 if v.sparse else np.nan, dtype) for k, v in given
        ]
        for part, (k, video) in zip(parts, given, strict=True):
            part[:, own[k]] = video.values

    def repack(results: Matrix) -> Any:
        packed = []
        ends = np.cumsum(counts).tolist()
        for k, (video, start, end) in enumerate(zip(videos, [0, *ends], ends, strict=False)):
            rows = take_columns(results[start:end], own.get(k) if results.ndim == 2 else None)
            packed.append(rows if video.repack is None else video.repack(rows))
        if ids is not None:
            return dict(zip(ids, packed, strict=True))
        return tuple(packed) if isinstance(data, tuple) else packed

    index = None
    if ids is not None or any(video.index is not None for video in videos):
        from cdmcf.data import frames

        index = frames.joined_index([video.index for video in videos], counts, ids, what)
    sparse = all(video.sparse for video in videos)
    return Unpacked(np.concatenate(parts), repack, names, index, counts, sparse)
