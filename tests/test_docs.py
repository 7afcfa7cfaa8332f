"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

import cdmcf
from cdmcf.cli import main

ROOT = Path(__file__).parent.parent
TUTORIALS = sorted((ROOT / "docs" / "tutorials").glob("*.md"))
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")), *TUTORIALS]
# These need footage and a large model, or a cluster. Their own tests make the same calls.
NEEDS_MORE = re.compile(r"footage|tcp://|client\.")


def examples(page):
    blocks = re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
    for language, block in blocks:
        for code in block.splitlines() if language == "sh" else [block]:
            if (language == "python" or code.startswith("cdmcf ")) and not NEEDS_MORE.search(code):
                yield language, code


@pytest.fixture
def files(world, other_world):
    """The files that the examples name."""
    world.frame(world.scores, 3).to_csv("train.csv")
    world.frame(world.labels, 3).to_csv("train-labels.csv")
    raw, labels = (other_world.frame(table, 3) for table in other_world[:2])
    raw.to_csv("raw.csv")
    labels.to_csv("labels.csv")
    cdmcf.Refiner().fit(raw, labels).save("m.cdmcf")
    cdmcf.write_events(cdmcf.find_events(labels, 1), "raven", format="raven")
    for folder in ("birdnet", "scores"):
        cdmcf.write_scores(raw, folder, format="sed_scores_eval")
    cdmcf.write_scores(labels[["car"]], "run.txt", format="trec")
    run = pd.read_csv("run.txt", sep=r"\s+", header=None)
    run.assign(zero=0)[[0, "zero", 2, 4]].astype({4: int}).to_csv(
        "qrels.txt", sep=" ", header=False, index=False
    )


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(examples(page))], ids=lambda p: p.name
)
def test_the_examples_run(page, files):
    names = {"cdmcf": cdmcf}
    for language, code in examples(page):
        if language == "python":
            exec(code, names)
        else:
            assert main(shlex.split(code, comments=True)[1:]) == 0, code


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#:]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_index_lists_every_page():
    listed = {"README", "index", *(ROOT / "docs" / "index.md").read_text("utf-8").splitlines()}
    names = [f"tutorials/{page.stem}" if page in TUTORIALS else page.stem for page in PAGES]
    assert not set(names) - listed
