import io
import os
import subprocess
import sys
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import botorch_causal
from botorch_causal.cli import main
from botorch_causal.cli.outputs import with_frequencies

ORDER = ["--search", "order", "--scoring", "linear"]
TRUTH = {("rain", "wet é"), ("=hose", "wet é"), ("wet é", "slip")}


@pytest.fixture(autouse=True)
def garden(in_scratch_folder):
    rain, hose, wet, slip = np.random.default_rng(0).normal(size=(4, 400))
    wet = wet + rain + hose
    frame = pd.DataFrame({"slip": slip + wet, "rain": rain, "wet é": wet, "=hose": hose})
    frame.to_csv("garden.csv", index=False)
    return frame


def run(capsys, *arguments, code=0):
    assert main(["discover", "garden.csv", *arguments]) == code
    out, err = capsys.readouterr()
    return pd.read_csv(io.StringIO(out.replace("'=", "="))) if out else None, err


def pairs(edges):
    return set(zip(edges.source, edges.target, strict=True))


def python(*arguments, **options):
    root = str(Path(botorch_causal.__file__).parents[1])
    environment = {**os.environ, "PYTHONPATH": root, "PYTHONIOENCODING": "ascii"}
    return subprocess.run(
        [sys.executable, *arguments], env=environment, stderr=subprocess.PIPE, **options
    )


@pytest.mark.parametrize(
    "options", [[], ORDER, ["--search", "paper", "--scoring", "linear", "--max-evals", "64"]]
)
def test_every_search_prints_an_edge_table(capsys, options):
    edges, err = run(capsys, "--quiet", *options)
    assert edges.columns.tolist() == ["source", "target", "oriented", "score_gain", "oriented_by"]
    assert nx.is_directed_acyclic_graph(nx.DiGraph(list(pairs(edges))))
    assert pairs(edges) == TRUTH or "paper" in options
    assert err == ""


def test_frequencies_reach_the_table_and_the_files(capsys):
    edges, _ = run(capsys, *ORDER, "--bootstrap", "5", "--out", "g.graphml", "--plot", "g.PNG")
    assert edges.frequency.tolist() == [1, 1, 1]
    assert nx.get_edge_attributes(nx.read_graphml("g.graphml"), "frequency") == dict.fromkeys(
        TRUTH, 1
    )
    assert Path("g.PNG").read_bytes().startswith(b"\x89PNG")


def test_frequencies_follow_the_direction_of_each_edge():
    resampled = pd.DataFrame(
        [["b", "a", 0.9, 0.6, 0.2, 0.1]],
        columns=["source", "target", "frequency", "forward", "backward", "open"],
    )
    edges = with_frequencies(pd.DataFrame({"source": ["a", "a"], "target": ["b", "c"]}), resampled)
    assert edges.to_numpy().tolist() == [["a", "b", 0.9, 0.2, 0.6, 0.1], ["a", "c", 0, 0, 0, 0]]


def test_knowledge_holds(capsys):
    tiers = "--tier", "slip", "--tier", "rain", "wet é"
    edges, _ = run(capsys, *ORDER, *tiers, "--require", "=hose", "rain", "--max-parents", "2")
    assert ("=hose", "rain") in pairs(edges)
    assert not pairs(edges) & {("rain", "slip"), ("wet é", "slip")}
    assert edges.target.value_counts().max() <= 2


@pytest.mark.parametrize("cause", ["rain", "slip"])
def test_a_randomised_variable_is_the_cause(capsys, garden, cause):
    garden[["rain", "slip"]].assign(set=cause).to_csv("garden.csv", index=False)
    edges, _ = run(capsys, *ORDER, "--interventions", "set")
    assert edges[["source", "oriented"]].to_numpy().tolist() == [[cause, True]]


def test_names_reach_the_message_as_they_are(capsys, garden):
    garden.assign(**{"device=mobile": 1, "day": "2024-01-05"}).to_csv("garden.csv", index=False)
    _, err = run(capsys, *ORDER, code=1)
    assert "'day'" in err and "Constant columns: 'device=mobile'. Leave them out with --drop" in err


@pytest.mark.parametrize("scoring", ["linear", "discrete", "logistic"])
def test_a_score_refuses_columns_in_the_commands_terms(capsys, garden, scoring):
    garden.assign(bed=np.resize(["north", "south", "east"], 400)).to_csv("garden.csv", index=False)
    _, err = run(capsys, *ORDER, "--scoring", scoring, code=1)
    assert "--scoring auto" in err and "scoring=" not in err


def test_dependent_rows_are_refused_in_the_commands_terms(capsys, garden):
    garden.cumsum().to_csv("garden.csv", index=False)
    _, err = run(capsys, *ORDER, code=1)
    assert "time order" in err and "--groups" in err and "X.diff" not in err


def test_groups_and_weights_are_columns_of_the_file(capsys, garden):
    site = np.arange(400) % 4
    shifted = garden.add(3 * site, axis=0).assign(site=site, count=1)
    shifted.to_csv("garden.csv", index=False)
    edges, _ = run(capsys, *ORDER, "--groups", "site", "--weights", "count", "--bootstrap", "2")
    assert pairs(edges) == TRUTH
    Path("garden.csv").write_text("a,b,n\n0,0,40\n0,1,10\n1,0,10\n1,1,40\n")
    edges, _ = run(capsys, *ORDER, "--weights", "n", "--root", "b")
    assert pairs(edges) == {("b", "a")}


def test_the_librarys_remedies_are_spelled_as_options(capsys, garden):
    garden.assign(rain=garden.rain[1:], site="A").to_csv("garden.csv", index=False)
    _, err = run(capsys, *ORDER, code=1)
    assert "--missing drop" in err and "with --drop" in err
    edges, err = run(capsys, *ORDER, "--missing", "drop", "--drop", "site", "--quiet")
    assert err.startswith("warning: Dropped 1 of 400 rows") and err.count("\n") == 1
    assert pairs(edges) == TRUTH


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--out garden.csv", "would overwrite"),
        ("--out link.csv", "would overwrite"),
        ("--checkpoint ./garden.csv", "would overwrite"),
        ("--out a.csv --forbid-file a.csv", "would overwrite"),
        ("--out graph.json", "must end in"),
        ("--plot graph.txt", "must end in"),
        ("--plot absent/graph.png", "folder that does not exist"),
        ("--forbid-file absent.csv", "absent.csv: No such file"),
        ("--drop Rain", "did you mean 'rain'"),
        ("--encoding nonsense", "unknown encoding"),
        ("--tier rain slip", "Add --tier ..."),
    ],
)
def test_mistakes_are_refused_with_the_input_whole(capsys, options, message):
    before = Path("garden.csv").read_bytes()
    Path("link.csv").symlink_to("garden.csv")
    edges, err = run(capsys, *options.split(), code=1)
    assert edges is None and message in err
    assert Path("garden.csv").read_bytes() == before


@pytest.mark.parametrize(
    "options", ["--search order --max-evals 5", "--targets t.csv", "--time-limit nan", "--sep ;;"]
)
def test_wrong_options_are_usage_errors(options):
    with pytest.raises(SystemExit, match="2"):
        main(["discover", "garden.csv", *options.split()])


def test_interrupting_the_bootstrap_keeps_the_graph(capsys, monkeypatch):
    def interrupted(*arguments, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr("botorch_causal.cli.discover.bootstrap", interrupted)
    edges, err = run(capsys, *ORDER, "--bootstrap", "5", code=130)
    assert pairs(edges) == TRUTH and "Interrupted" in err


def test_help_loads_nothing_heavy():
    done = python(
        "-X", "importtime", "-m", "botorch_causal", "discover", "--help", stdout=subprocess.PIPE
    )
    assert done.returncode == 0 and b"--bootstrap" in done.stdout
    assert not any(name in done.stderr for name in (b" torch", b" pandas", b" numpy"))


def test_order_search_needs_no_torch_and_survives_a_closed_pipe():
    script = (
        "import sys; from botorch_causal.cli import main; code = main();"
        "sys.exit('torch' in sys.modules or code)"
    )
    reader, writer = os.pipe()
    os.close(reader)
    done = python("-c", script, "discover", "garden.csv", "--quiet", *ORDER, stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")
