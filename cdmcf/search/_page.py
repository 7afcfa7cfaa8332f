"""Results as a page of thumbnails."""

import base64
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from cdmcf._core import markup
from cdmcf._core.markup import Markup, tag

if TYPE_CHECKING:
    from cdmcf.search._results import Results

STYLE = """
.shots { display: grid; grid-template-columns: repeat(auto-fill, minmax(17rem, 1fr)); gap: 1rem }
.caution { background: #fff3cd; padding: .5rem .7rem; border-radius: 6px }
figure { margin: 0; border: 1px solid #d5d9de; border-radius: 6px; overflow: hidden }
figure img { display: block; width: 100%; aspect-ratio: 16 / 9; object-fit: contain;
             background: #1c2128 }
figcaption { padding: .5rem .7rem; font-size: .9rem }
figcaption p { margin: 0 0 .3rem }
figcaption code { user-select: all }
.share { display: flex; justify-content: space-between; gap: .5rem; padding: 0 .3rem;
         margin-bottom: 2px; font-variant-numeric: tabular-nums }
"""


def page(results: Results, folder: Path) -> str:
    """The page, to be saved in `folder`, from which its links lead to the videos."""
    largest = float(results.shares.abs().to_numpy().max(initial=0)) or 1.0
    cards = [
        tag(
            "figure",
            _picture(shot, jpeg, results.folder / shot["video"], folder) if jpeg else "",
            _caption(shot, shares, largest),
        )
        for shot, shares, jpeg in zip(
            results.shots.reset_index().to_dict("records"),
            results.shares.to_dict("records"),
            results.thumbnails,
            strict=True,
        )
    ]
    return markup.page(
        f"Search: {results.query or 'shots like the examples'}",
        tag("p", results.explanation(), class_="caution" if results.unlikely else "note"),
        tag("div", *cards, "" if cards else "No shot was found.", class_="shots"),
        style=STYLE,
    )


def _picture(shot: dict[Any, Any], jpeg: bytes, video: Path, folder: Path) -> Markup:
    is_near = video.drive == folder.drive
    link = quote(Path(os.path.relpath(video, folder)).as_posix()) if is_near else video.as_uri()
    source = f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"
    image = tag("img", src=source, alt=f"frame at {_clock(shot['keyframe'])}")
    return tag("a", image, href=f"{link}#t={shot['start']:.3f},{shot['end']:.3f}")


def _caption(shot: dict[Any, Any], shares: dict[Any, float], largest: float) -> Markup:
    when = f"{_clock(shot['start'])} to {_clock(shot['end'])}" if "end" in shot else shot["step"]
    return tag(
        "figcaption",
        tag("p", tag("b", f"{shot['rank']}. {shot['video'].rpartition('/')[2]}")),
        tag("p", when),
        tag("b", tag("span", "score"), tag("span", f"{shot['score']:.3f}"), class_="share"),
        *(_bar(term, share, largest) for term, share in shares.items()),
        tag("p", tag("q", shot["text"])) if shot.get("text") else "",
        tag("p", "shot ", tag("code", shot["shot"]), class_="note"),
    )


def _bar(term: str, share: float, largest: float) -> Markup:
    colour, length = "#b6dcfb" if share > 0 else "#ffc9c4", f"{abs(share) / largest:.0%}"
    style = f"background: linear-gradient(to right, {colour} {length}, #f5f6f8 {length})"
    return tag("div", tag("span", term), tag("span", f"{share:.3f}"), class_="share", style=style)


def _clock(seconds: float) -> str:
    minutes, tenths = divmod(round(abs(seconds) * 10), 600)
    clock = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else minutes
    return f"{'-' * (seconds < 0)}{clock}:{tenths / 10:04.1f}"
