"""Other libraries' searches, each giving a pattern: true both ways on an edge that is open."""

import numpy as np
import pandas as pd


def numeric(table: pd.DataFrame) -> np.ndarray:
    """Standardised values, with categories as codes, since these peers take only numbers."""
    text = table.select_dtypes(exclude="number")
    values = table.astype(object)
    values[text.columns] = text.apply(lambda column: pd.factorize(column, sort=True)[0])
    values = values.to_numpy(dtype=float)
    return (values - values.mean(axis=0)) / values.std(axis=0)


def pc(table: pd.DataFrame) -> np.ndarray:
    from causallearn.search.ConstraintBased.PC import pc

    marks = pc(numeric(table), alpha=0.01, show_progress=False).G.graph
    # -1 at [i, j] is a tail at i. An edge with two heads claims no direction.
    return (marks == -1) | ((marks == 1) & (marks.T == 1))


def flop(table: pd.DataFrame) -> np.ndarray:
    import flopsearch

    marks = flopsearch.flop(numeric(table), 2.0, restarts=5)
    return (marks > 0) | (marks.T == 2)


def direct_lingam(table: pd.DataFrame) -> np.ndarray:
    from causallearn.search.FCMBased.lingam import DirectLiNGAM

    return DirectLiNGAM(random_state=0).fit(numeric(table)).adjacency_matrix_.T != 0


PEERS = {"PC": pc, "FLOP": flop, "DirectLiNGAM": direct_lingam}
