"""The plots, and the page that embeds them."""

import base64
import shutil
import subprocess
import sys
from html.parser import HTMLParser
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.image import imread
from numpy.testing import assert_allclose, assert_array_equal

import cdmcf
from cdmcf import metrics, plot
from cdmcf.plot._strongest import strongest_cues

NAMES = ["<script>alert(1)</script>", "=1+1", "a --> b", "$x^$ &amp;", "_\x1b[2J\n", "日本語"]
SHOWN = [*NAMES[:4], r"_\x1b[2J\n", NAMES[5]]
VIDEO = '"><img src=x>'


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts, self.sources = set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.sources += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)

    def pictures(self):
        """The texts in each picture."""
        found = []
        for source in self.sources:
            kind, content = source.split(",")
            assert kind == "data:image/svg+xml;base64"
            svg = ElementTree.fromstring(base64.b64decode(content))
            found.append([text.text for text in svg.iterfind(".//{*}text")])
        return found


def tables(labels, groups, names):
    noise = np.random.default_rng(0).normal(size=labels.shape)
    index = pd.Index([VIDEO if video == 0 else f"v{video}" for video in groups], name="video")
    return [pd.DataFrame(x, index, names) for x in (labels + noise, 2 * labels + noise, labels)]


@pytest.fixture(scope="module")
def few(world):
    return tables(world.labels, world.groups, NAMES)


@pytest.fixture(scope="module")
def pages(few, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    many = tables(*cdmcf.simulate.concept_labels(10, 60, 374, 0), [*NAMES, *map(str, range(368))])
    for name, given in ("few", few), ("many", many):
        cdmcf.write_report(*given, folder / f"{name}.html", videos=[VIDEO], title=NAMES[0])
    return folder


def test_the_page_has_the_figures_and_every_name_as_text(pages, few):
    page = Page((pages / "few.html").read_text("utf-8"))
    assert "script" not in page.tags
    before, after = (metrics.average_precision(few[2], scores) for scores in few[:2])
    assert f"Mean AP went from {before.mean():.4f} to {after.mean():.4f}" in page.texts
    row = page.texts.index("a --> b")
    figures = [f"{few[2].iloc[:, 2].sum():,}", f"{before.iloc[2]:.4f}", f"{after.iloc[2]:.4f}"]
    assert page.texts[row + 1 : row + 4] == figures
    gains, timelines, context, temporal = page.pictures()
    for texts in page.texts, gains, timelines:
        assert set(SHOWN) <= set(texts)
    assert any(text.startswith(f"{SHOWN[3]}  ←  itself") for text in temporal)
    assert "with the cue" in context


def test_with_many_concepts_the_extremes_are_drawn_and_all_are_listed(pages):
    page = Page((pages / "many.html").read_text("utf-8"))
    assert set(map(str, range(368))) <= set(page.texts)
    marks = {"1", "0.5", "0", "before", "after"}  # of each timeline's own axis
    assert max(sum(text not in marks for text in texts) for texts in page.pictures()) < 45
    assert (pages / "many.html").stat().st_size < 1e6


@pytest.mark.parametrize("name", ["few", "many"])
def test_a_browser_shows_the_page(pages, name, tmp_path):
    browser = next(filter(None, map(shutil.which, ["chromium", "google-chrome"])), None)
    if browser is None:
        pytest.skip("Chromium is not installed")
    switches = [
        "--headless",
        "--no-sandbox",  # which root cannot use
        "--disable-background-networking",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        "--enable-logging=stderr",
        "--window-size=1000,3000",
        f"--user-data-dir={tmp_path}",
        f"--screenshot={tmp_path / 'page.png'}",
        "--dump-dom",
    ]
    address = (pages / f"{name}.html").as_uri()
    done = subprocess.run(
        [browser, *switches, address], capture_output=True, encoding="utf-8", timeout=90, check=True
    )
    page = Page(done.stdout)
    assert "script" not in page.tags
    assert {*SHOWN, f"Video {VIDEO}"} <= set(page.texts)
    assert ":CONSOLE" not in done.stderr  # where a blocked script or load would be
    pixels = imread(tmp_path / "page.png")[..., :3]
    for colour in plot.figures.SAND, plot.figures.BLUE:
        assert (abs(pixels - to_rgb(colour)).max(axis=-1) < 0.02).sum() > 500


def test_the_page_is_the_same_whatever_the_users_style(pages, few, tmp_path):
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30}):
        cdmcf.write_report(*few, tmp_path / "again.html", videos=[VIDEO], title=NAMES[0])
    assert (tmp_path / "again.html").read_bytes() == (pages / "few.html").read_bytes()


def test_pages_with_little_to_show(world, tmp_path):
    path, scores = tmp_path / "page.html", world.scores[:4]
    cdmcf.write_report(scores, scores * np.nan, None, path, groups="single")
    assert len(Page(path.read_text("utf-8")).pictures()) == 1
    cdmcf.write_report(scores, scores, np.eye(4, 6), path, groups="independent")
    texts = Page(path.read_text("utf-8")).texts
    assert texts.count("No relation is significant.") == 2
    assert "There are none, as no video has more than one step." in texts


def test_an_unknown_name_is_refused_before_anything_is_written(few, tmp_path):
    with pytest.raises(ValueError, match=r"no video is named 'V1' \(did you mean 'v1'"):
        cdmcf.write_report(*few, tmp_path / "page.html", videos=["V1"])
    with pytest.raises(ValueError, match="no concept is named 'cow'"):
        cdmcf.write_report(*few, tmp_path / "page.html", concepts=["cow"])
    assert not list(tmp_path.iterdir())


def test_without_matplotlib_the_error_gives_the_cure(few, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match=r'pip install "\.\[plot\]"'):
        plot.timelines(*few)
    with pytest.raises(ImportError, match=r'pip install "\.\[plot\]"'):
        cdmcf.write_report(*few, tmp_path / "page.html")


def test_gains_are_bars_in_order(world):
    raw, refined, labels = tables(world.labels, world.groups, list("abcdef"))
    comparison = metrics.compare(labels, raw, refined)
    given = Figure().add_subplot()
    assert plot.gains(comparison, ax=given) is given
    expected = comparison.per_concept["gain"].sort_values(ascending=False)
    assert [text.get_text() for text in given.get_yticklabels()] == expected.index.tolist()
    assert_allclose([bar.get_width() for bar in given.patches], expected)


def test_timelines_break_at_gaps_and_shade_the_truth():
    index = pd.MultiIndex.from_product([["v"], [5, 1, 0, 2]], names=["video", "step"])
    raw, labels = (pd.DataFrame({"dog": x}, index) for x in ([3, -1, -5, -1], [1, 1, -1, 1]))
    ax = plot.timelines(raw, -raw, labels, ax=Figure())
    times, heights = ax.lines[0].get_data()
    assert_array_equal(times, [np.nan, 0, 1, 1, 2, 2, 3, np.nan, 5, 6])
    marks = {text.get_text(): text.get_position()[1] for text in ax.texts}
    one, zero = marks["1"], marks["0"]
    expected = np.array([0, 0, 0.5, 0.5, 0.5, 0.5, np.nan, 1, 1])
    assert_allclose(heights[1:], zero + (one - zero) * expected)
    assert_allclose(ax.lines[1].get_ydata()[1:], zero + (one - zero) * (1 - expected))
    shaded = [
        (shade.get_label(), [path.get_extents().intervalx.tolist() for path in shade.get_paths()])
        for shade in ax.collections
    ]
    assert shaded[:2] == [("true", [[1, 3], [5, 6]]), ("unknown", [[0, 1]])]
    before = [("true event", [[5, 6]]), ("missed event", [[1, 3]])]
    assert shaded[2:] == [*before, ("true event", [[0, 3]]), ("missed event", [[5, 6]])]


def test_a_long_video_is_thinned_but_keeps_a_brief_peak():
    scores = (np.arange(200_000) == 123_457)[:, None]
    ax = plot.timelines(scores, scores, scores, groups="single", ax=Figure())
    times, heights = ax.lines[1].get_data()
    assert len(times) < 2100
    assert times[np.nanargmin(heights)] == pytest.approx(123_457, abs=201)
    assert len(ax.collections[0].get_paths()) == 1


def test_the_strongest_cues_have_the_labels_own_rates(world):
    labels = world.frame(world.labels)
    table = strongest_cues(cdmcf.mine_context(labels))
    assert len(table) > 1
    assert table["phi"].abs().is_monotonic_decreasing
    assert len({frozenset((row.concept, row.cue.concept)) for row in table.itertuples()}) == len(
        table
    )
    for row in table.itertuples():
        target, cue = labels[row.concept], labels[row.cue.concept]
        expected = *target.groupby(cue).mean(), target.corr(cue)
        assert (row.without, row.with_cue, row.phi) == pytest.approx(expected)


def test_a_plot_makes_a_figure_of_its_own(world):
    matplotlib.use("agg")
    from matplotlib import pyplot

    ax = plot.relations(cdmcf.mine_temporal(world.labels, groups=world.groups), 4)
    assert pyplot.gca() is ax
    assert len(ax.get_yticks()) == 4
    pyplot.close(ax.figure)
