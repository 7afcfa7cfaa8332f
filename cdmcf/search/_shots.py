"""A video file as shots with a keyframe each, in one pass of decoding."""

import io
from collections import deque
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from cdmcf._core.errors import warn
from cdmcf.search._extra import require

SHORTEST_SHOT = 0.4  # seconds, as are the next three
LONGEST_SHOT = 15.0  # one picture cannot stand for more
SHORTEST_REMAINDER = 2.0
CANDIDATE_SPACING = 0.25
DETECTOR_SIZE = (256, 144)
THUMBNAIL_SIZE = (320, 320)


class UnreadableVideo(ValueError):
    """This file cannot be indexed, though others may."""


@dataclass(frozen=True)
class Shot:
    start: float
    end: float
    time: float  # of the keyframe
    image: Any  # upright, from PIL

    def thumbnail(self) -> bytes:
        small, jpeg = self.image.copy(), io.BytesIO()
        small.thumbnail(THUMBNAIL_SIZE)
        small.save(jpeg, "JPEG", quality=80)
        return jpeg.getvalue()


class _Frame(NamedTuple):
    start: float
    end: float
    picture: Any


def read_shots(path: Path) -> Generator[Shot]:
    """Cut a video into shots. Times are those that a player shows."""
    av = require("av")
    try:
        # An absolute path, which FFmpeg cannot take for an address or a protocol.
        with av.open(str(path.resolve())) as container:
            stream = container.streams.best("video")
            if stream is None or stream.disposition & av.stream.Disposition.attached_pic:
                raise UnreadableVideo("it has no video track")
            stream.codec_context.thread_type = "AUTO"
            end = None
            for start, end, keyframe in _cut(_frames(container, stream)):
                image = _upright(keyframe.picture, float(stream.sample_aspect_ratio or 1))
                yield Shot(start, end, keyframe.start, image)
            if end is None:
                raise UnreadableVideo("it has no frame that can be decoded")
            if end < (stated := (container.duration or 0) / av.time_base) * 0.9 - 1:
                warn(f"{path}: the picture ends at {end:.1f} s of {stated:.1f}; is it cut short?")
    except av.FFmpegError as error:
        raise UnreadableVideo(error.strerror) from None


def _frames(container: Any, stream: Any) -> Iterator[_Frame]:
    origin = (container.start_time or 0) / require("av").time_base
    rate, last = float(stream.guessed_rate or 25), None
    for picture in container.decode(stream):
        start = None if picture.time is None else max(round(picture.time - origin, 6), 0.0)
        if start is None or (last and start <= last.start):  # no clock, or one that went back
            start = last.end if last else 0.0
        seconds = float(picture.duration * (picture.time_base or 0)) or 1 / rate
        last = _Frame(start, round(start + seconds, 6), picture)
        yield last


def _cut(frames: Iterator[_Frame]) -> Iterator[tuple[float, float, _Frame]]:
    """Each shot's start, end and middle frame. Only a few frames a second are held."""
    scenedetect = require("scenedetect")
    detector = scenedetect.AdaptiveDetector(min_scene_len=1)  # it counts frames, and we seconds
    # The detector reports a cut when it has seen a few frames more.
    recent: deque[_Frame] = deque(maxlen=detector.event_buffer_length + 1)
    scaler = require("av.video.reformatter").VideoReformatter()
    held: list[_Frame] = []

    def finish(end: float) -> tuple[float, float, _Frame]:
        inside = [frame for frame in held if frame.start < end]
        start = inside[0].start
        del held[: len(inside)]
        return start, end, min(inside, key=lambda frame: abs(2 * frame.start - start - end))

    for number, frame in enumerate(frames):
        recent.append(frame)
        if not held or frame.start - held[-1].start >= CANDIDATE_SPACING:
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


def _upright(picture: Any, pixel_aspect: float) -> Any:
    image = picture.to_image(width=round(picture.width * pixel_aspect), height=picture.height)
    return image.rotate(picture.rotation, expand=True)
