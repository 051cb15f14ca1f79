import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import networkx as nx
import pandas as pd
import pytest

from botorch_causal.datasets import fetch_gp_benchmark, fetch_sachs, public
from botorch_causal.graphs import shd


class Mirror:
    """A folder served on loopback."""

    def __init__(self, folder):
        self.folder = folder
        handler = partial(SimpleHTTPRequestHandler, directory=folder)
        self.server = HTTPServer(("127.0.0.1", 0), handler)
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.server.shutdown()
        self.server.server_close()


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("BOTORCH_CAUSAL_DATA", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(autouse=True)
def mirror(tmp_path, monkeypatch, cache):
    """Stands in for the real address in every test, so that none can reach the internet."""
    (tmp_path / "served").mkdir()
    mirror = Mirror(tmp_path / "served")
    monkeypatch.setattr(public, "_BASE_URL", f"http://127.0.0.1:{mirror.server.server_port}/")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield mirror
    mirror.close()


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    ("fetch", "name"),
    [(fetch_sachs, "sachs"), (partial(fetch_gp_benchmark, 3), "gp_p10_e40/03")],
)
def test_a_set_is_downloaded_once_and_matches_its_csv(fetch, name, mirror, public_data):
    for archive in (public_data / "archives").iterdir():
        shutil.copyfile(archive, mirror.folder / archive.name)
    data, graph = fetch()
    pd.testing.assert_frame_equal(data, pd.read_csv(public_data / name / "data.csv"))
    edges = pd.read_csv(public_data / name / "edges.csv")
    assert shd(graph, nx.from_pandas_edgelist(edges, create_using=nx.DiGraph)) == 0
    mirror.close()
    pd.testing.assert_frame_equal(fetch().data, data)


def test_a_damaged_cache_is_replaced(mirror, cache, public_data):
    shutil.copyfile(public_data / "archives" / "sachs.zip", mirror.folder / "sachs.zip")
    cache.mkdir()
    (cache / "sachs.zip").write_bytes(b"cut off")
    assert fetch_sachs().data.shape == (853, 11)


def test_a_download_with_the_wrong_checksum_is_refused(mirror, cache):
    (mirror.folder / "sachs.zip").write_bytes(b"a login page")
    with pytest.raises(OSError, match="SHA256"):
        fetch_sachs()
    assert not list(cache.iterdir())


def test_offline_the_error_says_where_to_put_the_file(mirror, cache):
    mirror.close()
    with pytest.raises(OSError, match=r"could not fetch sachs\.zip") as raised:
        fetch_sachs()
    assert str(cache) in str(raised.value)


@pytest.mark.parametrize("index", [0, 51, 1.5, "1"])
def test_an_unknown_index_is_refused(index):
    with pytest.raises(ValueError, match="1 to 50"):
        fetch_gp_benchmark(index)
