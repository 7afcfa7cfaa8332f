"""Each feature's job, and the same job done with the best alternative.

A case takes a Sample and returns both jobs. What it does before that is not timed.
"""

import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import baseline
import matplotlib.figure  # noqa: F401 (loaded once, and not in each child)
import numpy as np
import pandas as pd
import pytrec_eval
import rivals
from protocol import Half
from scipy import ndimage
from sklearn.metrics import average_precision_score, precision_recall_curve

import cdmcf
from cdmcf import metrics

THRESHOLD = 0.3
LARGE = ("clips", "long", "rows", "374", "500", "5000", "dense")
SOME = ("clips", "374", "5000")


class Case(NamedTuple):
    prepare: Callable
    rival: str
    shapes: tuple[str, ...]  # none for all


CASES = {}


def case(name, rival="", shapes=()):
    def add(prepare):
        CASES[name] = Case(prepare, rival, shapes)
        return prepare

    return add


# ---- The paper's methods ----


@case("mine-context", "Numba", LARGE)
def mine_context(s):
    baseline.mine(s.labels[:200, :3])
    return partial(cdmcf.mine_context, s.labels, n_jobs=1), partial(baseline.mine, s.labels)


@case("mine-temporal", "Numba", LARGE)
def mine_temporal(s):
    baseline.mine(s.labels[:200, :3], s.groups[:200])
    ours = partial(cdmcf.mine_temporal, s.labels, groups=s.groups, n_jobs=1)
    return ours, partial(baseline.mine, s.labels, s.groups)


@case("pseudo-labels")
def pseudo_labels(s):
    return partial(cdmcf.pseudo_labels, s.scores), None


@case("mcf-fit", shapes=LARGE)  # with its cross-validation
def mcf_fit(s):
    return partial(cdmcf.MCF(n_jobs=1).fit, None, s.labels, groups=s.groups), None


@case("mcf-transform")
def mcf_transform(s):
    return partial(s.model("MCF").transform, s.scores, groups=s.groups), None


@case("cdmcf-transform")
def cdmcf_transform(s):
    return partial(s.model("CDMCF").transform, s.scores, groups=s.groups), None


# ---- The Refiner ----


def three_filters(s):
    """Bare arrays of videos of one length: the least that a filter can cost."""
    cube = s.scores.reshape(s.shape[:3])
    return lambda: [ndimage.gaussian_filter1d(cube, width, axis=1) for width in (1, 2, 4)]


@case("refiner-fit", "LightGBM", LARGE)
def refiner_fit(s):
    ours = partial(cdmcf.Refiner(n_jobs=1).fit, s.scores, s.labels, groups=s.groups)
    train = Half(s.scores, s.labels, s.groups)
    rival = partial(rivals.shared_stacker, train, s.scores[:2], np.zeros(2, int))
    return ours, rival if s.shape.videos < 1000 else None  # it filters one video at a time


@case("refiner-fit-labels", shapes=LARGE)
def refiner_fit_labels(s):
    return partial(cdmcf.Refiner(n_jobs=1).fit, None, s.labels, groups=s.groups), None


@case("refine", "3 Gaussian filters")
def refine(s):
    return partial(cdmcf.refine, s.scores, groups=s.groups, n_jobs=1), three_filters(s)


@case("transform-array", "3 Gaussian filters")
def transform_array(s):
    return partial(s.model("Refiner").transform, s.scores, groups=s.groups), three_filters(s)


@case("transform-frame", "pandas ewm")
def transform_frame(s):
    frame = s.frame
    ours = partial(s.model("Refiner").transform, frame)
    return ours, lambda: frame.groupby(level="video", sort=False).ewm(span=4).mean()


@case("transform-text", shapes=("clip", "clips", "long"))  # shuffled, with ids such as shot1_10
def transform_text(s):
    steps = s.videos + "_" + pd.Index(s.steps).astype(str)
    frame = s.frame.reset_index().assign(step=steps).sample(frac=1, random_state=0)
    return partial(s.model("Refiner").transform, frame), None


@case("transform-c")
def transform_c(s):
    def build(path):
        source = Path(__file__).with_name("apply.c")
        library = [f"-I{cdmcf.get_include()}", f"-L{cdmcf.get_library_dir()}", "-lcdmcf", "-lm"]
        subprocess.run(["cc", "-O2", source, "-o", path, *library], check=True)

    files = s.file("apply", build), s.model_file(), s.file("scores.f32", s.scores.tofile)
    return [*files, str(s.shape.videos), str(s.shape.steps)], None


@case("load", shapes=("clip", "374", "5000"))
def load(s):
    return partial(cdmcf.load, s.model_file()), None


@case("explain")
def explain(s):
    return partial(cdmcf.explain, s.model("Refiner"), s.frame, ("v0", 0), "c1"), None


# ---- Results ----


@case("average-precision", "scikit-learn")
def average_precision(s):
    ours = partial(metrics.average_precision, s.label_frame, s.frame, n_jobs=1)
    return ours, partial(average_precision_score, s.labels, s.scores, average=None)


@case("join", "pandas", ("long", *SOME))  # AP, with the labels in another order
def join(s):
    frame, labels = s.frame, s.label_frame.sample(frac=1, random_state=0)
    ours = partial(metrics.average_precision, scores=frame, n_jobs=1)
    return partial(ours, labels), lambda: ours(labels.reindex(frame.index))


@case("best-thresholds", "scikit-learn")
def best_thresholds(s):
    ours = partial(metrics.best_thresholds, s.labels, s.scores)
    return ours, lambda: list(map(precision_recall_curve, s.labels.T, s.scores.T, strict=True))


@case("compare", shapes=LARGE)
def compare(s):
    return partial(metrics.compare, s.label_frame, s.frame, s.refined, n_jobs=1), None


def labelled_runs(cube):
    along_time, active = np.zeros((3, 3, 3), bool), cube >= THRESHOLD
    along_time[1, :, 1] = True
    runs, count = ndimage.label(active, along_time)
    peaks = ndimage.maximum(cube[active], runs[active], np.arange(1, count + 1))
    return ndimage.find_objects(runs), peaks


@case("events", "scipy.ndimage")
def events(s):
    cube = s.scores.reshape(s.shape[:3])
    return partial(cdmcf.find_events, s.frame, THRESHOLD), partial(labelled_runs, cube)


@case("decode", "median filter, then scipy.ndimage")
def decode(s):
    def filtered():
        return labelled_runs(ndimage.median_filter(s.scores.reshape(s.shape[:3]), (1, 7, 1)))

    return partial(cdmcf.find_events, s.frame, model=s.model("Refiner"), assume_raw=True), filtered


@case("evaluate-events", shapes=("long", *SOME))
def evaluate_events(s):
    found = cdmcf.find_events(s.frame, THRESHOLD)
    return partial(metrics.evaluate_events, s.label_frame, found), None


@case("stream", "a Gaussian filter of 12 steps", ("long", "374", "5000"))  # a push for each step
def stream(s):
    rows, model = s.scores[: len(s.scores) // 10], s.live_model

    def pushed():
        live = model.stream()
        return sum(len(live.push(row)) + len(live.events) for row in rows)

    def filtered():
        for step in range(len(rows)):
            ndimage.gaussian_filter1d(rows[max(0, step - 11) : step + 1], 2, axis=0)

    return pushed, filtered


@case("report", shapes=("long", *SOME))
def report(s):
    tables = s.frame, s.refined, s.label_frame
    return partial(cdmcf.write_report, *tables, s.folder / "report.html", n_jobs=1), None


# ---- Files ----


@case("read-csv", "pandas", ("clip", *SOME))
def read_csv(s):
    path = s.scores_file("csv")
    rival = partial(pd.read_csv, path, engine="pyarrow", index_col=["video", "step"])
    return partial(cdmcf.read_scores, path), rival


@case("read-parquet", "pandas", ("clip", *SOME))
def read_parquet(s):
    path = s.scores_file()
    rival = lambda: pd.read_parquet(path).set_index(["video", "step"])  # noqa: E731
    return partial(cdmcf.read_scores, path), rival


def long_table(s):
    """A tenth of the cells, one a row."""
    table = s.frame.iloc[: len(s.frame) // 10].rename_axis(columns="concept")
    return table.stack().rename("score")


@case("read-long", "pandas", ("long", *SOME))
def read_long(s):
    path = s.file("long.csv", lambda path: cdmcf.write_table(long_table(s).to_frame(), path))

    def pivoted():
        rows = pd.read_csv(path, engine="pyarrow")
        return rows.pivot(index=["video", "step"], columns="concept", values="score")

    return partial(cdmcf.read_scores, path), pivoted


@case("read-folder", "pandas", ("clips", "dense"))
def read_folder(s):
    folder = s.file("folder", partial(cdmcf.write_scores, for_folder(s), format="sed_scores_eval"))

    def joined():
        tables = {f.stem: pd.read_csv(f, sep="\t", index_col=[0, 1]) for f in folder.iterdir()}
        return pd.concat(tables, names=["video"])

    return partial(cdmcf.read_scores, folder), joined


@case("read-intervals", shapes=("long", *SOME))  # labels, laid on the steps of the scores
def read_intervals(s):
    like = timed_frame(s)
    found = cdmcf.find_events(s.label_frame.set_axis(like.index))
    path = s.file("labels.tsv", partial(cdmcf.write_events, found))
    return partial(cdmcf.read_labels, path, like=like), None


def run_and_qrels(s):
    run = long_table(s).reset_index().rename(columns={"concept": "topic"})
    run["shot"] = run.pop("video") + "_" + run.pop("step").astype(str)
    return run, run[["topic", "shot"]].assign(relevance=s.labels.ravel()[: len(run)].astype(int))


@case("read-run", "pandas", SOME)
def read_run(s):
    path = s.file("a.run", partial(cdmcf.write_scores, s.frame.iloc[: len(s.frame) // 10]))
    rival = partial(pd.read_csv, path, sep=" ", header=None, usecols=[0, 2, 4], engine="pyarrow")
    return partial(cdmcf.read_run, path), rival


@case("evaluate-run", "pytrec_eval", SOME)
def evaluate_run(s):
    run, qrels = run_and_qrels(s)

    def nested(rows, name):
        return {
            topic: dict(zip(own["shot"].tolist(), own[name].tolist(), strict=True))
            for topic, own in rows.groupby("topic")
        }

    def trec_eval():
        judge = pytrec_eval.RelevanceEvaluator(nested(qrels, "relevance"), {"infAP"})
        return judge.evaluate(nested(run, "score"))

    return partial(metrics.evaluate_run, run, qrels, measure="infAP"), trec_eval


@case("write-csv", "pandas", ("clip", *SOME))
def write_csv(s):
    path = s.folder / "out.csv"
    return partial(cdmcf.write_scores, s.frame, path), partial(s.frame.to_csv, path)


@case("write-parquet", "pandas", ("clip", *SOME))
def write_parquet(s):
    path = s.folder / "out.parquet"
    return partial(cdmcf.write_scores, s.frame, path), partial(s.frame.to_parquet, path)


def timed_frame(s):
    keys = {"video": s.videos, "start": s.steps * 0.5, "end": s.steps * 0.5 + 0.5}
    return s.frame.set_axis(pd.MultiIndex.from_frame(pd.DataFrame(keys)))


def for_folder(s):
    """The videos that get a file each: of the clips, one in 500."""
    return timed_frame(s).iloc[: len(s.frame) // (500 if s.shape.videos >= 100_000 else 1)]


@case("write-folder", "pandas", ("clips", "dense"))
def write_folder(s):
    frame = for_folder(s)

    def one_by_one():
        for video, rows in frame.groupby(level="video"):
            rows.droplevel("video").to_csv(s.folder / f"{video}.tsv", sep="\t")

    ours = partial(cdmcf.write_scores, frame, s.folder / "out", format="sed_scores_eval")
    return ours, one_by_one


@case("write-raven", "pandas", ("clips", "dense"))
def write_raven(s):
    found = cdmcf.find_events(for_folder(s), THRESHOLD)

    def one_by_one():
        for video, rows in found.groupby("video", observed=False):
            rows.to_csv(s.folder / f"{video}.txt", sep="\t", index=False)

    return partial(cdmcf.write_events, found, s.folder / "raven", format="raven"), one_by_one


@case("write-run", shapes=SOME)
def write_run(s):
    return partial(cdmcf.write_scores, s.frame.iloc[: len(s.frame) // 10], s.folder / "o.run"), None


@case("write-events", "pandas", SOME)
def write_events(s):
    found, path = cdmcf.find_events(s.frame, THRESHOLD), s.folder / "events.csv"
    return partial(cdmcf.write_events, found, path), partial(found.to_csv, path, index=False)


# ---- Search and study ----


def build_index(frame, path):
    path.unlink(missing_ok=True)
    with cdmcf.Index(path, create=True) as index:
        index.add_scores(frame)
        index.refine()


def index_file(s):
    return s.file("index.db", partial(build_index, s.frame))


@case("index", shapes=("long", *SOME))
def index(s):
    return partial(build_index, s.frame, s.folder / "new.db"), None


@case("search", "pandas", ("long", "374", "5000"))  # from opening the file to the best 100 shots
def search(s):
    path, table = index_file(s), s.scores_file()

    def ours():
        with cdmcf.Index(path) as index:
            return index.search("c0 c1 -c2", top=100)

    def with_pandas():
        rows = pd.read_parquet(table, columns=["video", "step", "c0", "c1", "c2"])
        return rows.assign(score=rows["c0"] + rows["c1"] - rows["c2"]).nlargest(100, "score")

    return ours, with_pandas


@case("oracle", shapes=("rows", "374"))  # oracle.py sets it beside SciPy's optimisers
def oracle(s):
    return partial(cdmcf.retrieval.oracle_combination, s.scores, s.labels[:, 3], n_jobs=1), None


# ---- The command line ----


def command(*arguments):
    return [sys.executable, "-m", "cdmcf", *arguments], None


@case("cli-help", shapes=("clip",))
def cli_help(s):
    return command("--help")


@case("cli-fit", shapes=("374",))
def cli_fit(s):
    inputs = "--scores", s.scores_file(), "--labels", s.labels_file()
    return command("fit", *inputs, "-o", s.folder / "new.cdmcf")


@case("cli-refine", shapes=("clip", *SOME))
def cli_refine(s):
    return command("refine", s.scores_file(), "--model", s.model_file(), "-o", s.folder / "o.pq")


@case("cli-evaluate", shapes=("clips", "374"))
def cli_evaluate(s):
    return command("evaluate", s.scores_file(), "--labels", s.labels_file())


@case("cli-events", shapes=("374",))
def cli_events(s):
    return command("events", s.scores_file(), "--threshold", str(THRESHOLD))


@case("cli-decode", shapes=("clips", "374"))
def cli_decode(s):
    return command("events", s.scores_file(), "--model", s.model_file(), "--assume-raw")


@case("cli-pipe", shapes=("long", "374"))  # on the rows of `stream`
def cli_pipe(s):
    rows = s.file("rows.csv", partial(cdmcf.write_scores, s.frame.iloc[: len(s.frame) // 10]))
    live = command("events", "-", "--model", s.file("live.cdmcf", s.live_model.save))[0]
    return ["sh", "-c", 'exec "$@" < "$0"', rows, *live], None


@case("cli-search", shapes=("374",))
def cli_search(s):
    return command("search", index_file(s), "c0", "c1")


@case("cli-study", shapes=("374",))
def cli_study(s):
    return command("study", s.labels_file(), "--n-queries", "2", "--precisions", "0.5")
