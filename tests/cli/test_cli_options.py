"""The options that commands share."""

import argparse
import os

import pytest

from cdmcf._core.paths import protect_inputs
from cdmcf.cli import options
from cdmcf.io._writing import events, scores
from cdmcf.io.options import NAMED_ROLES


def test_outputs_never_replace_inputs(tmp_path):
    folder = tmp_path / "in"
    folder.mkdir()
    source = folder / "a.csv"
    source.write_text("data")
    os.link(source, tmp_path / "hard.csv")
    same = [source, folder / ".." / "in" / "a.csv", tmp_path / "hard.csv"]
    if os.name == "posix":  # Windows asks for a privilege, and Wine makes no link
        (tmp_path / "soft.csv").symlink_to(source)
        same.append(tmp_path / "soft.csv")
    for given in (source, [str(source)], folder):
        for output in [*same, folder]:
            with pytest.raises(ValueError, match="write somewhere else"):
                protect_inputs(output, None, given)
        for output in ("-", None, tmp_path / "new.csv"):
            protect_inputs(output, given)
    with pytest.raises(ValueError, match="among the inputs"):
        protect_inputs(folder / "deep" / "new.csv", folder)
    protect_inputs(folder / "new.csv", source)


def test_command_line_options_reach_the_readers(tmp_path):
    parser = argparse.ArgumentParser()
    options.add_reading_options(parser)
    options.add_output_options(parser, options.SCORE_FORMATS)
    path = tmp_path / "a.csv"
    path.write_text("id,n,hour,car\nv,1,7,1\nv,2,7,0\n")
    line = "--video-column id --step-column n --ignore-column hour --step 2"
    args = parser.parse_args(line.split())
    tables = [options.read_scores(args, path), options.read_labels(args, [path])]
    for table in (*tables, *options.read_pair(args, path, path)):
        assert table.to_dict() == {"car": {("v", 2, 4): 1, ("v", 4, 6): 0}}
    assert (args.output, args.format) == ("-", None)
    with pytest.raises(ValueError, match="would replace the input"):
        options.read_scores(parser.parse_args(["--durations", str(path), "-o", str(path)]), path)


def test_the_help_lists_what_the_library_has():
    """The command line repeats these, so that its help loads no pandas."""
    assert tuple(scores.FORMATS) == options.SCORE_FORMATS
    assert tuple(events.FORMATS) == options.EVENT_FORMATS
    assert tuple(options._COLUMNS) == NAMED_ROLES
