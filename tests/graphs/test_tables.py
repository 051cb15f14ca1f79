import csv
import io

import networkx as nx
import pandas as pd
import pytest

from botorch_causal.graphs import edge_table, write_table


def written(frame):
    buffer = io.StringIO(newline="")
    write_table(frame, buffer)
    buffer.seek(0)
    return list(csv.reader(buffer))


def test_edge_table_has_a_column_for_each_attribute():
    graph = nx.DiGraph([("a", "b", {"oriented": False, "score_gain": 2.5})])
    assert written(edge_table(graph)) == [
        ["source", "target", "oriented", "score_gain"],
        ["a", "b", "False", "2.5"],
    ]
    assert written(edge_table(nx.empty_graph(2, nx.DiGraph))) == [["source", "target"]]


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_formulas_stay_text_in_cells_and_headers(dtype):
    names = ["=SUM(A1)", "+x", "-x", "@x", " =1", "\tx", "\r=1", "'=SUM(A1)"]
    frame = pd.DataFrame({"=name": names}, dtype=dtype)
    assert written(frame) == [[f"'{name}"] for name in ["=name", *names]]
    assert frame["=name"].tolist() == names


def test_numbers_and_ordinary_names_are_untouched():
    names = ["HLA-A", "a=b", "5'UTR", "'quoted'", "a,b", "a\n=1", "a\r=1", -3]
    rows = written(pd.DataFrame({"name": names, "gain": -1.5e-7}))
    assert rows[1:] == [[str(name), "-1.5e-07"] for name in names]


def test_a_path_gets_utf8(tmp_path):
    write_table(pd.DataFrame({"name": ["β"]}), tmp_path / "table.csv")
    assert (tmp_path / "table.csv").read_bytes() == "name\nβ\n".encode()
