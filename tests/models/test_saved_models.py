"""Models that earlier releases saved still open, and a bad file says what is wrong with it."""

import contextlib
import json
import pickle
import re
import struct
import warnings
import zlib
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import cdmcf

FOLDER = Path(__file__).parent
TOLERANCE = 2e-3  # a later release may stop elsewhere within the minimiser's own tolerance
HEADER = struct.Struct("<8sIIq")
NAMES, NOTES, SOURCES, SETTINGS = 2, 3, 10, 16
ODD = [None, True, -1, 10**400, 1e308, np.nan, "x", [], [[1], 2], [{}], ["x"] * 5, {"a": 1}]


@pytest.fixture(params=sorted(FOLDER.glob("*.cdmcf")), ids=lambda path: path.stem)
def saved(request):
    return request.param


def read_sample(path):
    rows = np.loadtxt(path.with_suffix(".txt"))
    return rows[:, 0].astype(int), *np.hsplit(rows[:, 1:], 2)


# These two follow docs/model-file.md, and share no code with the library.
def split(content):
    at, sections = HEADER.size, []
    while at < len(content):
        tag, size = struct.unpack_from("<qq", content, at)
        sections.append((tag, content[at + 16 : at + 16 + size]))
        at += 16 + size + -size % 8
    return sections


def join(sections, version=2):
    body = b"".join(struct.pack("<qq", t, len(s)) + s + bytes(-len(s) % 8) for t, s in sections)
    size = HEADER.size + len(body)
    return HEADER.pack(b"\x89CDMCF\r\n", version, zlib.crc32(body, version), size) + body


def replaced(sections, tag, content):
    return join([(other, content if other == tag else old) for other, old in sections])


@pytest.fixture
def load_bytes(tmp_path):
    def load(content):
        (tmp_path / "m.cdmcf").write_bytes(content)
        return cdmcf.load(tmp_path / "m.cdmcf")

    return load


def test_a_saved_model_gives_its_expected_output(saved, isa):
    videos, scores, expected = read_sample(saved)
    assert_allclose(cdmcf.load(saved).transform(scores, groups=videos), expected, 0, TOLERANCE)


@pytest.mark.parametrize(
    "name", ["mcf-average", "mcf-logit", "refiner", "refiner-logit", "refiner-unlabelled-adapted"]
)
def test_a_model_needs_no_notes(load_bytes, name):
    path = FOLDER / f"{name}.cdmcf"
    videos, scores, _ = read_sample(path)
    noted = cdmcf.load(path)
    bare = load_bytes(
        join([section for section in split(path.read_bytes()) if section[0] != NOTES])
    )
    assert type(bare) is type(noted)
    if isinstance(bare, cdmcf.Refiner):
        assert bare.summary().index.equals(noted.summary().index)
    assert_array_equal(
        bare.transform(scores, groups=videos), noted.transform(scores, groups=videos)
    )


@pytest.mark.parametrize("option", ["tau", "reach", "tol", "max_iter"])
def test_c_fits_with_pythons_defaults(option):
    header = Path(cdmcf.get_include(), "cdmcf.h").read_text("utf-8")
    (value,) = re.findall(rf"#define CDMCF_DEFAULT_{option.upper()} (.+)", header)
    assert float(value) == cdmcf.MCF().get_params()[option]


def test_files_are_written_as_documented(saved, tmp_path):
    cdmcf.load(saved).save(tmp_path / "again")
    version = 2 if saved.stem.startswith(("mcf-normalised", "refiner-2")) else 1
    assert (tmp_path / "again").read_bytes() == join(split(saved.read_bytes()), version=version)


def test_an_old_model_in_the_newest_format_keeps_its_results(saved, load_bytes):
    videos, scores, _ = read_sample(saved)
    rebuilt = cdmcf.load(saved)._model.with_notes().handle.to_bytes()
    assert rebuilt == join(split(rebuilt), version=2)
    old, new = cdmcf.load(saved), load_bytes(rebuilt)
    assert_array_equal(new.transform(scores, groups=videos), old.transform(scores, groups=videos))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda content: b"", "truncated"),
        (lambda content: content[:20], "truncated"),
        (lambda content: content[:-8], "truncated"),
        (lambda content: content + bytes(8), "altered"),
        (lambda content: content.replace(b"road", b"toad"), "altered"),
        (lambda content: content[:8] + b"\7" + content[9:], "altered"),
        (lambda content: join(split(content), version=3), "newer"),
        (lambda content: join(split(content)[:-2]), "damaged"),
        (lambda content: replaced(split(content), NAMES, b"a\0" * 5), "damaged"),
        (lambda content: replaced(split(content), NAMES, b"a\0b\0c\0d\0\xff\0"), "damaged"),
        (lambda content: content.replace(b"\r\n", b"\n"), "not a cdmcf model"),
        (lambda content: b"cos\nsystem\n(S'exit 1'\ntR.", "not a cdmcf model"),
    ],
)
def test_a_bad_file_says_what_is_wrong(load_bytes, spoil, message):
    with pytest.raises(ValueError, match=f"m.cdmcf: .*{message}"):
        load_bytes(spoil((FOLDER / "mcf.cdmcf").read_bytes()))


@pytest.mark.parametrize("name", ["refiner", "refiner-unlabelled-adapted"])
def test_a_refiners_sections_must_fit_each_other(load_bytes, name):
    sections = split((FOLDER / f"{name}.cdmcf").read_bytes())
    changes = [(SOURCES, struct.pack("<i", k) + dict(sections)[SOURCES][4:]) for k in (-1, 5)]
    for tag, content in sections[3:]:
        changes += [(tag, content[:-8]), (tag, content + bytes(8))]
    assert len(changes) >= 8
    for tag, content in changes:
        with pytest.raises(ValueError, match="damaged"):
            load_bytes(replaced(sections, tag, content))


def test_only_logits_can_go_through_a_softmax(load_bytes):
    sections = split((FOLDER / "refiner-2.cdmcf").read_bytes())
    settings = dict(sections)[SETTINGS][:-8]
    assert load_bytes(replaced(sections, SETTINGS, settings + bytes(8))).scale == "probability"
    with pytest.raises(ValueError, match="damaged"):
        load_bytes(replaced(sections, SETTINGS, settings + struct.pack("<d", 1)))


def oddities(value):
    """The JSON value with one part, at any depth, left out or made odd."""
    yield from ODD
    if isinstance(value, dict):
        for key, inner in value.items():
            yield {other: kept for other, kept in value.items() if other != key}
            yield from (value | {key: odd} for odd in oddities(inner))
    elif isinstance(value, list) and value:
        yield value[1:]
        yield from ([odd, *value[1:]] for odd in oddities(value[0]))


def test_odd_notes_raise_nothing_but_value_errors(saved, load_bytes):
    videos, scores, _ = read_sample(saved)
    sections = split(saved.read_bytes())
    notes = [json.dumps(odd).encode() for odd in oddities(json.loads(dict(sections)[NOTES]))]
    worked = 0
    for text in [b"", b"\xff", b"[" * 100_000, *notes]:
        with contextlib.suppress(ValueError), warnings.catch_warnings(action="ignore"):
            model = load_bytes(replaced(sections, NOTES, text))
            assert model.step_seconds_ is None or 0 < model.step_seconds_ < np.inf
            assert model.thresholds_ is None or model.thresholds_.shape == scores.shape[1:]
            assert np.isfinite(model.transform(scores[:12], groups=videos[:12])).all()
            worked += 1
    assert 0 < worked < len(notes)


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.pickle")), ids=lambda path: path.stem)
def test_a_released_pickle_opens_whole(path):
    groups, scores, expected = read_sample(path)
    model = pickle.loads(path.read_bytes())
    assert_allclose(model.transform(scores, groups=groups), expected, atol=TOLERANCE)
    assert model.get_params() == cdmcf.load(path.with_suffix(".cdmcf")).get_params()
