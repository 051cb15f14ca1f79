import pickle

import numpy as np
import pytest

from botorch_causal.scores import Families, FamilyStore
from botorch_causal.scores.families import from_masks


@pytest.mark.parametrize(("n_nodes", "width"), [(1, 1), (5, 5), (70, 70), (1, 900), (600, 600)])
def test_it_behaves_as_a_dict_that_keeps_first_values(n_nodes, width):
    rng, store, oracle = np.random.default_rng(0), FamilyStore(n_nodes, width), {}
    for size in (0, 1, 7, 400, 3, 900):
        nodes, masks = rng.integers(n_nodes, size=size), rng.random((size, width)) < 1.5 / width
        listed = [(n, tuple(np.flatnonzero(mask))) for n, mask in zip(nodes, masks, strict=True)]
        batch, values = from_masks(nodes, masks), rng.normal(size=size)
        assert list(batch) == listed == [batch[index] for index in range(size)]
        assert list(Families.concatenate([batch[:2], [], listed[2:]])) == listed
        np.testing.assert_array_equal(store.lookup(batch), [oracle.get(f, np.nan) for f in listed])
        store.add(batch if size % 2 else listed, values)
        for family, value in zip(listed, values, strict=True):
            oracle.setdefault(family, value)
    restored = FamilyStore(n_nodes, width)
    restored.load_state_dict(store.state_dict())
    for each in (store, restored, pickle.loads(pickle.dumps(store))):
        assert list(each.families(np.arange(len(each)))) == list(oracle)
        assert each.find(list(oracle)).tolist() == list(range(len(oracle)))
        for node in {0, n_nodes - 1}:
            masks, values = each.results(node)
            found = zip(map(tuple, map(np.flatnonzero, masks)), values, strict=True)
            assert list(found) == [(p, value) for (n, p), value in oracle.items() if n == node]


def test_fill_computes_each_unknown_family_once():
    store, asked = FamilyStore(3), []

    def compute(families):
        asked.extend(families)
        yield families, families.nodes + 0.5

    store.add([(1, ())], [9.0])
    values = store.fill([(2, (0,)), (1, ()), (2, (0,)), (0, ())], compute)
    assert values.tolist() == [2.5, 9.0, 2.5, 0.5] and asked == [(2, (0,)), (0, ())]
