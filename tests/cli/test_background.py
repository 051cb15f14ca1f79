from pathlib import Path

import pytest

from botorch_causal.cli.arguments import parse_arguments
from botorch_causal.cli.background import read_interventions, read_knowledge
from botorch_causal.cli.tables import read_table
from botorch_causal.data import Knowledge


def load(reader, frame, *arguments):
    frame.to_csv("table.csv", index=False)
    options = parse_arguments(["discover", "table.csv", *arguments])
    return reader(options, read_table(options))


def test_flags_and_files_add_up_to_one_knowledge(clean):
    Path("no.csv").write_text(
        "\ufeffOur bans\n\nTarget;why;Source\n dose ;;'-log p\nweight;x;dose\n"
    )
    knowledge = load(
        read_knowledge,
        clean.rename(columns={"score": "-log p"}),
        *("--require", "dose", "flow é", "--forbid-file", "no.csv", "--drop", "weight"),
        *("--tier", "dose,weight", "--tier", "flow é"),
    )
    assert knowledge == Knowledge([("dose", "flow é")], [("-log p", "dose")], ["dose", "flow é"])


def test_roots_sinks_and_the_other_columns(clean):
    arguments = "--root dose,weight --sink score --tier dose --tier ... --drop weight"
    expected = Knowledge(temporal_order=["dose", ...], roots=["dose"], sinks=["score"])
    assert load(read_knowledge, clean, *arguments.split()) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("dose,score\nweight,score\n", "header row with source and target"),
        ("source,target\ndose,\n", "Row 2 .* both"),
        ("source,target\ndose,weight,score\n", "more fields"),
        ("source,target\n\ndose,Score\n", "row 3 .*did you mean 'score'"),
    ],
)
def test_faulty_edge_files_are_refused(clean, content, message):
    Path("edges.csv").write_text(content)
    with pytest.raises(ValueError, match=message):
        load(read_knowledge, clean, "--require-file", "edges.csv")


def test_a_column_names_what_was_set(clean):
    frame = clean.assign(set=["", "none", "dose", "dose; score"] * 10)
    found = load(read_interventions, frame, "--interventions", "set")
    assert found == [[], [], ["dose"], ["dose", "score"]] * 10


def test_a_targets_file_says_what_each_condition_sets(clean):
    frame = clean.assign(arm=[0.0, 1.0] * 20)
    arguments = "--interventions", "arm", "--targets", "targets.csv"
    with pytest.raises(ValueError, match="pass --targets"):
        load(read_interventions, frame, *arguments[:2])
    Path("targets.csv").write_text("condition,target\n1,dose\n1,score\n")
    with pytest.raises(ValueError, match=r"does not list the conditions '0\.0'"):
        load(read_interventions, frame, *arguments)
    Path("targets.csv").write_text("condition,target\n1,dose\n1,score\n0,\n")
    assert load(read_interventions, frame, *arguments) == [[], ["dose", "score"]] * 20
