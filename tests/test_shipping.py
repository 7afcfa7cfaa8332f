"""The package as it is installed: its C library, its limits, and output that survives a crash."""

import io
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import posix_only
from numpy.testing import assert_array_equal

import cdmcf

ROOT = Path(__file__).parent.parent
MODELS = ROOT / "tests" / "models"
EXAMPLES = sorted((ROOT / "csrc" / "examples").glob("*.c"))


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, **options)


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """The examples, linked to the library that the package carries."""
    if sys.platform == "win32" or not shutil.which("cc"):
        pytest.skip("needs cc and POSIX threads")
    folder = tmp_path_factory.mktemp("examples")
    flags = f"-I{cdmcf.get_include()}", f"-L{cdmcf.get_library_dir()}", "-lcdmcf", "-lm", "-pthread"
    for source in EXAMPLES:
        subprocess.run(["cc", source, *flags, "-o", folder / source.stem], check=True)
    return folder


@pytest.fixture
def best_kernels(monkeypatch):
    monkeypatch.delenv("CDMCF_ISA", raising=False)  # which the C library does not read


def test_the_package_carries_its_header_library_and_types():
    header = Path(cdmcf.get_include(), "cdmcf.h").read_text()
    assert f'#define CDMCF_VERSION "{cdmcf.__version__}"' in header
    library = Path(cdmcf.get_library_dir())
    assert (library / ("cdmcf.lib" if sys.platform == "win32" else "libcdmcf.a")).is_file()
    assert {"py.typed", "native.pyi"} <= {path.name for path in library.parent.rglob("*")}


def test_the_source_folder_does_not_hide_the_installed_extension(tmp_path):
    built = shutil.ignore_patterns("*.so", "*.pyd", "include", "lib", "__pycache__")
    shutil.copytree(Path(cdmcf.__file__).parent, "cdmcf", ignore=built)  # as in a clone
    code = "import cdmcf; print(cdmcf.get_include()); print(cdmcf.__file__)"
    found = run(sys.executable, "-c", code)
    assert not found.returncode, found.stderr
    include, source = found.stdout.splitlines()
    assert Path(include, "cdmcf.h").is_file()
    assert Path(source).samefile(tmp_path / "cdmcf" / "__init__.py")


@pytest.mark.lazy
def test_importing_the_package_imports_nothing_else():
    code = "import sys; old = set(sys.modules); import cdmcf; print(*set(sys.modules) - old)"
    names = run(sys.executable, "-Pc", code, check=True).stdout.split()
    names_in_pickles = {"cdmcf._model", "cdmcf.fusion", "cdmcf.refiner", "cdmcf.relations"}
    assert set(names) - names_in_pickles == {"cdmcf"}


@pytest.mark.lazy
def test_every_public_name_loads_without_the_extras():
    extras = ["av", "distributed", "matplotlib", "PIL", "sklearn", "torch", "transformers"]
    code = f"""
import inspect, sys
sys.modules.update(dict.fromkeys({extras}))
from cdmcf import *
print(*inspect.signature(Index.search).parameters)"""
    result = run(sys.executable, "-Pc", code)
    assert "like" in result.stdout.split(), result.stderr


def test_c_alone_gives_the_scores_and_events_of_python(programs, best_kernels, tmp_path):
    printed = run(programs / "learn", tmp_path / "m.cdmcf", check=True).stdout
    scores, refined = np.hsplit(np.loadtxt(io.StringIO(printed)), 2)
    events = np.array(re.findall(r"# concept (.+) from (.+) to (.+), score (.+)", printed), float)
    videos = np.arange(400) // 200
    for model in cdmcf.Refiner().fit(scores, groups=videos), cdmcf.load(tmp_path / "m.cdmcf"):
        assert_array_equal(model.transform(scores, groups=videos), refined)
        found = cdmcf.find_events(scores, model=model, groups=videos)
        offsets = np.outer(found.pop("video").astype(int), [0, 200, 200, 0])
        assert len(found) > 4
        assert_array_equal(found.to_numpy(float) + offsets, events)


def test_a_c_stream_gives_the_scores_and_events_of_python(programs, best_kernels):
    lines = [line.split() for line in run(programs / "live", check=True).stdout.splitlines()]
    raw, refined, ended = (
        np.array([line[1:] for line in lines if line[0] == kind], float)
        for kind in ("raw", "refined", "ended")
    )
    model = cdmcf.Refiner(delay=4).fit(raw[:400], groups="single")
    assert_array_equal(model.transform(raw[400:], groups="single"), refined)
    found = cdmcf.find_events(raw[400:], model=model, groups="single").drop(columns="video")
    assert len(found) > 4
    assert sorted(found.to_numpy(float).tolist()) == sorted(ended.tolist())


def test_c_fits_the_method_of_the_paper_as_python_does(programs, best_kernels, tmp_path):
    printed = run(programs / "paper", tmp_path / "m.cdmcf", check=True).stdout
    scores, refined = np.hsplit(np.loadtxt(io.StringIO(printed)), 2)
    videos = np.arange(400) // 200
    fitted = cdmcf.MCF(weights="equal").fit(None, cdmcf.pseudo_labels(scores), groups=videos)
    loaded = cdmcf.load(tmp_path / "m.cdmcf")
    assert loaded.concepts_ == ["car", "road"]
    assert all((relations.n_leaves > 1).all() for relations in loaded.relations_)
    for model in fitted, loaded:
        assert_array_equal(model.transform(scores, groups=videos), refined)


@pytest.mark.parametrize("path", sorted(MODELS.glob("*.cdmcf")), ids=lambda path: path.stem)
def test_c_threads_give_what_python_gives(programs, best_kernels, path):
    scores = np.hsplit(np.loadtxt(path.with_suffix(".txt"))[:, 1:], 2)[0]
    result = run(programs / "threads", path, input=" ".join(map(str, scores.flat)))
    model = cdmcf.load(path)
    if model._model.adapts:
        assert result.returncode == 1
        assert "freeze it with adapt()" in result.stderr
    else:
        expected = model.transform(scores, groups=np.arange(80) // 20)
        assert_array_equal(np.loadtxt(io.StringIO(result.stdout)), expected)


@pytest.mark.parametrize("source", EXAMPLES, ids=lambda path: path.name)
def test_the_manual_shows_the_examples_as_they_are(source):
    manual = (ROOT / "docs" / "c.md").read_text("utf-8")
    is_shown = f"/* {source.stem}" in manual
    assert (source.read_text("utf-8") if is_shown else f"examples/{source.name})") in manual


@pytest.mark.parametrize("shape", [(1, 100_001), (2_000_000_001, 1)])
def test_a_table_past_the_limits_is_refused_before_it_is_copied(shape):
    with pytest.raises(ValueError, match=r"the limits are 2,000,000,000 and 100,000.*transposed"):
        cdmcf.pseudo_labels(np.broadcast_to(0.5, shape))


def test_commands_print_utf_8_whatever_the_locale(world, monkeypatch):
    name = "\u02bbI\u02bbiwi"
    for table, path in (world.scores, "s.csv"), (world.labels, "l.csv"):
        world.frame(table).rename(columns={"car": name}).to_csv(path)
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")  # as for a pipe on Windows
    command = sys.executable, "-m", "cdmcf", "evaluate", "s.csv", "--labels"
    assert name in run(*command, "l.csv", encoding="utf-8", check=True).stdout
    assert name in run(*command, name, encoding="utf-8").stderr


# Past this limit on a file's size, a write fails as on a full disk, or SIGXFSZ kills the writer.
WITH_LITTLE_ROOM = """
import resource, signal, sys
from cdmcf.cli import main
signal.signal(signal.SIGXFSZ, getattr(signal, sys.argv.pop(1)))
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))
sys.exit(main())
"""


@posix_only
@pytest.mark.parametrize("killed", [False, True])
@pytest.mark.parametrize("command", ["fit --labels l.csv -o out.cdmcf", "refine s.csv -o out.csv"])
def test_a_full_disk_or_a_kill_leaves_the_earlier_output(world, tmp_path, command, killed):
    world.frame(world.scores).to_csv(tmp_path / "s.csv")
    world.frame(world.labels).to_csv(tmp_path / "l.csv")
    output = tmp_path / command.split()[-1]
    output.write_text("earlier")
    arguments = "SIG_DFL" if killed else "SIG_IGN", *command.split()
    result = run(sys.executable, "-Bc", WITH_LITTLE_ROOM, *arguments, cwd=tmp_path)
    assert output.read_text() == "earlier"
    if killed:
        assert result.returncode < 0
    else:
        assert result.returncode > 0
        assert output.name in result.stderr
        assert "too large" in result.stderr
        assert len(list(tmp_path.iterdir())) == 3
