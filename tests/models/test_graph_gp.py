import networkx as nx
import numpy as np
import torch

from botorch_causal.models import ContinualTrainer, GraphGP, GraphKernel, NodeGPs
from botorch_causal.spaces import SearchSpace

D = 7
SPACE = SearchSpace(D, None)
DAGS = torch.cat([SPACE.decode(SPACE.sample(15, seed=0)), torch.tensor(np.eye(D, k=1)[None]) > 0])


def views(dag):
    graph, pairs = nx.DiGraph(dag), np.triu_indices(D, 1)
    ancestors = nx.to_numpy_array(nx.transitive_closure(graph), range(D), weight=None)
    effects = np.linalg.inv(np.eye(D) - 0.7 * dag)
    covariance = effects.T @ effects
    correlation = covariance / np.sqrt(np.outer(covariance.diagonal(), covariance.diagonal()))
    parts = dag.ravel(), (dag + dag.T)[pairs], ancestors.ravel(), correlation[pairs]
    return np.concatenate([*parts, [dag.sum() / D**0.5]])


@torch.no_grad()
def test_the_kernel_is_an_rbf_on_the_five_views():
    features = np.array([views(dag) for dag in DAGS.double().numpy()])
    expected = 1 + np.exp(-0.05 / D * np.square(features[:, None] - features).sum(-1))
    kernel, x = GraphKernel(D).double(), DAGS.mT.flatten(-2).double()
    np.testing.assert_allclose(kernel(x).to_dense(), expected)
    np.testing.assert_allclose(kernel(x, x.flip(0), diag=True), expected[:, ::-1].diagonal())


@torch.no_grad()
def test_the_closed_form_is_botorchs_posterior_after_every_update():
    trainer = ContinualTrainer(GraphGP(D))
    gp, new = trainer.surrogate, trainer.surrogate.features(DAGS[10:])
    for dags in DAGS[:10].chunk(2):
        trainer.update(dags, dags.sum((1, 2)).sqrt())
        ours, stock = gp.predictor()(new, slice(None)), NodeGPs.predictor(gp)(new, slice(None))
        torch.testing.assert_close(ours, stock, rtol=1e-3, atol=1e-4 * float(gp.scale) ** 2)
