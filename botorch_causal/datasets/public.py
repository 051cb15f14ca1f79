"""Public data sets, downloaded once into a cache and checked against their checksums."""

import warnings
from pathlib import Path

import numpy as np

from botorch_causal.datasets.dataset import Dataset, name_columns

_BASE_URL = (
    "https://raw.githubusercontent.com/kurowasan/GraN-DAG/"
    "d86ab59325730d742d67b4a1c964bde5145a9b9c/data/"
)
_SHA256 = {
    "sachs.zip": "7fc02c1cf6919804684e06962c5f963a240fed28ec14b5c122c35c70ac3753b2",
    "data_p10_e40_n1000_GP.zip": "c0799ca90e92c007c59e7008e327d86c8e48f4e58b05bb7df158fdc6d5fc5a31",
}


def fetch_sachs() -> Dataset:
    """Protein signalling: 853 observational rows, 11 columns and 17 consensus edges.

    From Sachs et al., Science 2005, as distributed with GraN-DAG.

    Returns:
        The table and the consensus graph.

    Raises:
        OSError: If the archive is not in the cache and cannot be downloaded intact.

    Example:
        >>> fetch_sachs().data.shape  # doctest: +SKIP
        (853, 11)
    """
    values, adjacency, names = _read(
        "sachs.zip", "continuous/data1.npy", "continuous/DAG1.npy", "sachs-header.npy"
    )
    return name_columns(values, adjacency, names.tolist())


def fetch_gp_benchmark(index: int) -> Dataset:
    """One of 50 dense non-linear sets of 1,000 rows, 10 columns and about 40 edges.

    From GraN-DAG (Lachapelle et al., ICLR 2020).

    Args:
        index: Which set, from 1 to 50.

    Returns:
        The table and its true graph.

    Raises:
        OSError: If the archive is not in the cache and cannot be downloaded intact.

    Example:
        >>> fetch_gp_benchmark(1).data.shape  # doctest: +SKIP
        (1000, 10)
    """
    if index not in range(1, 51):
        raise ValueError(f"index must be a whole number from 1 to 50, not {index!r}")
    values, adjacency = _read(
        "data_p10_e40_n1000_GP.zip", f"data{int(index)}.npy", f"DAG{int(index)}.npy"
    )
    return name_columns(values, adjacency, None)


def _read(archive: str, *members: str) -> list[np.ndarray]:
    """Arrays from the archive's top folder. The pickles beside them are never loaded."""
    with np.load(_download(archive), allow_pickle=False) as arrays, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*created on Python 2")  # true, and harmless
        return [arrays[f"{Path(archive).stem}/{member}"] for member in members]


def _download(archive: str) -> str:
    import pooch  # here, so that the simulators do not wait for it to load

    cache = pooch.create(
        pooch.os_cache("botorch_causal"), _BASE_URL, registry=_SHA256, env="BOTORCH_CAUSAL_DATA"
    )
    try:
        return cache.fetch(archive)
    except (OSError, ValueError) as error:  # pooch reports a wrong checksum as a ValueError
        raise OSError(
            f"could not fetch {archive}. Check the connection, or download "
            f"{cache.get_url(archive)} elsewhere and put it in {cache.abspath}. Cause: {error}"
        ) from error
