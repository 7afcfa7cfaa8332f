"""Small videos of plain colours, and scorers that know those colours."""

from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

av = pytest.importorskip("av")
pytest.importorskip("scenedetect")
Image = pytest.importorskip("PIL.Image")

COLOURS = {"red": (220, 20, 20), "green": (20, 200, 20), "blue": (20, 20, 220)}


def plain(colour):
    return Image.new("RGB", (96, 64), COLOURS[colour])


def write_video(path, shots, *, first=0, matrix=None):
    """Each shot is a picture, its number of frames, and the milliseconds that each lasts."""
    Path(path).parent.mkdir(exist_ok=True)
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", 25)
        codec = stream.codec_context
        codec.width, codec.height = shots[0][0].size
        codec.time_base = Fraction(1, 1000)
        now = first
        for picture, count, milliseconds in shots:
            for _ in range(count):
                frame = av.VideoFrame.from_image(picture)
                frame.pts, frame.time_base = now, Fraction(1, 1000)
                now += milliseconds
                container.mux(stream.encode(frame))
        container.mux(stream.encode())
    if matrix:  # the track's display matrix, as phones write it
        data, (a, b, c, d) = bytearray(Path(path).read_bytes()), matrix
        at = data.rindex(b"tkhd") + 44
        data[at : at + 20] = np.array([k << 16 for k in (a, b, 0, c, d)], ">i4").tobytes()
        Path(path).write_bytes(data)


def write_colours(path, *colours):
    write_video(path, [(plain(colour), 25, 40) for colour in colours])


def by_colour(images, concepts):
    means = np.array([np.asarray(image).mean(axis=(0, 1)) for image in images])
    return 3 - np.array([abs(means - COLOURS[name]).sum(axis=1) for name in concepts]).T / 50


def spans(index):
    return [key[1:] for key in index.scores().index]
