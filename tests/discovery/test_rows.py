"""What is said about the rows reaches the score."""

import numpy as np
import pandas as pd
import pytest

from botorch_causal import OrderSearch, bootstrap
from botorch_causal.data import check_table
from botorch_causal.scores import LinearBIC

RNG = np.random.default_rng(0)
SITE = RNG.integers(4, size=300)
SHIFTED = pd.DataFrame(RNG.normal(size=(300, 3)) + 3 * SITE[:, None], columns=list("abc"))
SHIFTED["c"] += SHIFTED.b


def pairs(edges):
    return {"".join(sorted(pair)) for pair in zip(edges.source, edges.target, strict=True)}


def test_groups_take_away_the_edges_that_they_caused():
    estimator = OrderSearch("linear", random_state=0)
    assert pairs(estimator.fit(SHIFTED).edges_) > {"bc"}
    assert pairs(estimator.fit(SHIFTED, groups=SITE).edges_) == {"bc"}
    by_hand = SHIFTED - SHIFTED.groupby(SITE).transform("mean")
    assert estimator.best_score_ == pytest.approx(OrderSearch("linear").fit(by_hand).best_score_)
    assert pairs(bootstrap(estimator, SHIFTED, 5, groups=SITE).edges) == {"bc"}


def test_a_score_that_models_groups_gets_them_and_others_refuse_categories():
    class Grouped(LinearBIC):
        models_groups = True

    table = check_table(SHIFTED.assign(sex=RNG.choice(["f", "m"], 300)), groups=SITE)
    assert Grouped().fit(table).table is table
    with pytest.raises(ValueError, match=r"groups.*'sex'.*'auto'"):
        OrderSearch("mixed").fit(table)


def test_counts_stand_for_repeated_rows():
    cells = pd.DataFrame({"x": [0, 0, 1, 1], "y": [0, 1, 0, 1]})
    counts, estimator = [40, 10, 10, 40], OrderSearch("discrete", random_state=0)
    log_likelihood = np.dot(counts, np.log(np.divide(counts, 100)))
    estimator.fit(cells, sample_weight=counts)
    assert estimator.best_score_ == pytest.approx(2 * log_likelihood - 4 * np.log(100))
    assert pairs(bootstrap(estimator, cells, 3, sample_weight=counts).edges) == {"xy"}


def test_a_checked_table_does_not_swallow_what_comes_with_it():
    with pytest.raises(ValueError, match="interventions"):
        OrderSearch("linear").fit(check_table(SHIFTED), interventions={"a": SITE == 0})


@pytest.mark.parametrize("scoring", ["linear", "bge", "mixed", "basis"])
@pytest.mark.parametrize("n_levels", [5, 25])
def test_named_scores_read_ordered_categories_as_their_ranks(scoring, n_levels):
    bands = pd.qcut(SHIFTED.a, n_levels)
    ordered, ranks = (
        OrderSearch(scoring, random_state=0).fit(SHIFTED.assign(a=column))
        for column in (bands, bands.cat.codes)
    )
    assert ordered.edges_.equals(ranks.edges_)


def test_dependent_rows_are_refused_once_and_resamples_are_not():
    with pytest.raises(ValueError, match="duplicate rows"):
        OrderSearch("linear").fit(pd.concat([SHIFTED] * 4))
    with pytest.raises(ValueError, match="time order"):
        bootstrap(OrderSearch("linear"), (SHIFTED - SHIFTED.mean()).cumsum(), 2)
    assert bootstrap(OrderSearch("linear"), SHIFTED, 2, replace=True).n_resamples == 2
