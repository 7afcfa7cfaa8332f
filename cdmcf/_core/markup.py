"""The shell of the HTML pages: one file that runs no script and loads nothing."""

import html
from collections.abc import Iterable, Sequence

# Even if some markup slipped through, the browser would neither run nor fetch anything.
POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"

STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2128; background: #fff;
       max-width: 62rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h1 { font-size: 1.6rem; margin: 0 0 .5rem }
h2 { font-size: 1.2rem; margin: 2.2rem 0 .5rem; border-bottom: 1px solid #d5d9de }
h3 { font-size: 1rem; margin: 1.4rem 0 .3rem }
img { max-width: 100%; height: auto }
summary { cursor: pointer; margin: .6rem 0 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .2rem .7rem; text-align: left; vertical-align: top }
th { background: #fff; position: sticky; top: 0; border-bottom: 1px solid #d5d9de }
tbody tr:nth-child(even) { background: #f5f6f8 }
.number { text-align: right; white-space: nowrap }
.note { color: #57606a; font-size: .9rem }
"""


class Markup(str):
    """Text that is HTML already. Any other text is escaped on its way into a page."""


def tag(name: str, /, *children: object, **attributes: object) -> Markup:
    """An element, such as `tag("p", text, class_="note")`. With no children it is left open."""
    pairs = (f' {key.rstrip("_")}="{html.escape(str(value))}"' for key, value in attributes.items())
    start = f"<{name}{''.join(pairs)}>"
    return Markup(f"{start}{join(children)}</{name}>" if children else start)


def join(parts: Iterable[object]) -> Markup:
    return Markup("".join(p if isinstance(p, Markup) else html.escape(str(p)) for p in parts))


def table(header: Sequence[str], rows: Iterable[Sequence[object]], texts: int = 1) -> Markup:
    """A table whose first `texts` columns are text, and the rest numbers."""

    def line(kind: str, cells: Sequence[object]) -> Markup:
        numbers = (tag(kind, cell, class_="number") for cell in cells[texts:])
        return tag("tr", *(tag(kind, cell) for cell in cells[:texts]), *numbers)

    body = join(line("td", row) for row in rows)
    return tag("table", tag("thead", line("th", header)), tag("tbody", body))


def page(title: str, *body: object, style: str = "") -> str:
    """A whole page under the heading `title`, with `style` added to the common CSS."""
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", content=POLICY, **{"http-equiv": "Content-Security-Policy"}),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        tag("style", Markup(STYLE + style)),
    )
    return (
        f"<!doctype html>\n{tag('html', head, tag('body', tag('h1', title), *body), lang='en')}\n"
    )
