"""A video file as shots with a few frames each, in one pass of decoding."""

import io
from collections import deque
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cdmcf._core.text import counted
from cdmcf.search._extra import require

SHORTEST_SHOT = 0.4  # seconds, as are the next five
LONGEST_SHOT = 15.0
SHORTEST_REMAINDER = 2.0
CANDIDATE_SPACING = 0.25
LONGEST_GAP = 10.0  # beyond these two, a broadcast stream's clock is taken to have jumped
LONGEST_STEP_BACK = 0.5
HIGHEST_RATE = 10  # frames a second; all of a shot's are held in memory
DETECTOR_SIZE = (256, 144)
THUMBNAIL_SIZE = (320, 320)


class UnreadableVideo(ValueError):
    """This file cannot be indexed, though others may."""


@dataclass(frozen=True)
class Shot:
    start: float
    end: float
    times: list[float]  # of the frames; the first is the one nearest the middle
    images: list[Any]  # upright, from PIL

    def keyframe(self, frame: int) -> tuple[float, bytes]:
        small, jpeg = self.images[frame].copy(), io.BytesIO()
        small.thumbnail(THUMBNAIL_SIZE)
        small.save(jpeg, "JPEG", quality=80)
        return self.times[frame], jpeg.getvalue()


class _Frame(NamedTuple):
    start: float
    end: float
    picture: Any


def read_shots(
    path: Path, rate: float, side: int | None, remark: Callable[[str], None]
) -> Generator[Shot]:
    """Cut a video into shots, with about `rate` frames a second. Times are a player's.

    Frames are shrunk until their shorter side is `side`. Damage that is survived goes to `remark`.
    """
    av = require("av")
    try:
        # An absolute path, which FFmpeg cannot take for an address or a protocol.
        with av.open(str(path.resolve())) as container:
            stream = container.streams.best("video")
            if stream is None or stream.disposition & av.stream.Disposition.attached_pic:
                raise UnreadableVideo("it has no video track")
            stream.codec_context.thread_type = "AUTO"
            aspect = float(stream.sample_aspect_ratio or 1)
            origin = (container.start_time or 0) / av.time_base
            may_jump = bool(container.format.flags & av.format.Flags.ts_discont.value)
            errors: list[str] = []
            pictures = _decoded(container, stream, errors)
            frames = _timed(pictures, origin, float(stream.guessed_rate or 25), may_jump)
            end = None
            for start, end, held in _cut(frames, min(CANDIDATE_SPACING, 0.5 / (rate or 1))):
                chosen = _spread(held, start, end, rate)
                images = [_upright(frame.picture, aspect, side) for frame in chosen]
                yield Shot(start, end, [frame.start for frame in chosen], images)
            if end is None:
                raise UnreadableVideo(
                    errors[0] if errors else "it has no frame that can be decoded"
                )
            if errors:
                remark(f"{path}: passed over {counted(len(errors), 'damaged packet')}")
            # Matroska counts its duration from 0, and a clock that jumps gives none to trust.
            stated = (container.duration or 0) / av.time_base - max(origin, 0)
            if not may_jump and end < stated * 0.9 - 1:
                remark(f"{path}: the picture ends at {end:.1f} s of {stated:.1f}; is it cut short?")
    except av.FFmpegError as error:
        raise UnreadableVideo(error.strerror) from None


def _decoded(container: Any, stream: Any, errors: list[str]) -> Iterator[Any]:
    """Every picture that can be had. A failure of the disk is no damage, and is raised."""
    av = require("av")

    def packets() -> Iterator[Any]:
        try:
            yield from container.demux(stream)
        except av.InvalidDataError as error:
            errors.append(error.strerror)
            yield None  # for the pictures that the decoder still holds

    for packet in packets():
        try:
            yield from stream.decode(packet)
        except av.FFmpegError as error:
            errors.append(error.strerror)


def _timed(pictures: Iterator[Any], origin: float, rate: float, may_jump: bool) -> Iterator[_Frame]:
    last = None
    for picture in pictures:
        start = due = last.end if last else 0.0
        if picture.time is not None:
            if may_jump and not -LONGEST_STEP_BACK <= picture.time - origin - due <= LONGEST_GAP:
                origin = picture.time - due
            start = max(round(picture.time - origin, 6), 0.0)
        if last and start <= last.start:
            start = due
        seconds = float(picture.duration * (picture.time_base or 0)) or 1 / rate
        last = _Frame(start, round(start + seconds, 6), picture)
        yield last


def _spread(frames: list[_Frame], start: float, end: float, rate: float) -> list[_Frame]:
    """Evenly spaced frames, the middle one first."""
    count = max(round(min((end - start) * rate, len(frames))), 1)
    parts = (np.arange(count) + 0.5) / count
    parts[count // 2] = 0.5
    moments = start + (end - start) * np.roll(parts, -(count // 2))
    nearest = abs(moments[:, None] - [frame.start for frame in frames]).argmin(axis=1)
    return [frames[number] for number in dict.fromkeys(nearest.tolist())]


def _cut(frames: Iterator[_Frame], spacing: float) -> Iterator[tuple[float, float, list[_Frame]]]:
    """Each shot's start and end, and its frames about `spacing` seconds apart."""
    scenedetect = require("scenedetect")
    detector = scenedetect.AdaptiveDetector(min_scene_len=1)  # it counts frames, and we seconds
    # The detector reports a cut when it has seen a few frames more.
    recent: deque[_Frame] = deque(maxlen=detector.event_buffer_length + 1)
    scaler = require("av.video.reformatter").VideoReformatter()
    held: list[_Frame] = []

    def finish(end: float) -> tuple[float, float, list[_Frame]]:
        inside = [frame for frame in held if frame.start < end]
        del held[: len(inside)]
        return inside[0].start, end, inside

    for number, frame in enumerate(frames):
        recent.append(frame)
        if not held or frame.start - held[-1].start >= spacing:
            held.append(frame)
        small = scaler.reformat(frame.picture, *DETECTOR_SIZE, "bgr24").to_ndarray()
        is_cut = detector.process_frame(scenedetect.FrameTimecode(number, 1.0), small)
        if is_cut and (first := recent[0]).start - held[0].start >= SHORTEST_SHOT:
            yield finish(first.start)
            if not held or held[0] is not first:
                held.insert(0, first)
        while recent[0].start - held[0].start > LONGEST_SHOT + SHORTEST_REMAINDER:
            within = [f.start for f in held[1:] if f.start <= held[0].start + LONGEST_SHOT]
            yield finish(within[-1] if within else held[1].start)
    if held:
        yield finish(recent[-1].end)


def _upright(picture: Any, pixel_aspect: float, side: int | None) -> Any:
    """The picture as a player shows it: with square pixels, turned and mirrored."""
    size = np.array([picture.width * pixel_aspect, picture.height])
    width, height = (size * min((side or np.inf) / size.min(), 1)).round().astype(int).tolist()
    image = picture.to_image(width=width, height=height, interpolation="BICUBIC")
    if (matrix := picture.side_data.get("DISPLAYMATRIX")) is None:
        return image
    # The matrix takes (x, y) to (ax + cy, bx + dy).
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    moves = require("PIL.Image").Transpose
    if abs(b) > abs(a):
        image, a, d = image.transpose(moves.TRANSPOSE), c, b
    for sign, flip in ((a, moves.FLIP_LEFT_RIGHT), (d, moves.FLIP_TOP_BOTTOM)):
        image = image.transpose(flip) if sign < 0 else image
    return image
