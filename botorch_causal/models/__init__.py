"""Surrogates of local values, the composite that scores whole DAGs, and their trainers."""

from botorch_causal.models.anchored import AnchoredGPs
from botorch_causal.models.composite import ScoreModel
from botorch_causal.models.dropout import DirectDropoutNet, DropoutNets
from botorch_causal.models.gp import DirectGP, NodeGPs
from botorch_causal.models.graph_gp import GraphGP, GraphKernel
from botorch_causal.models.replay import Batch, Replay
from botorch_causal.models.sparse_gp import SparseNodeGPs
from botorch_causal.models.stock import BoTorchSurrogate
from botorch_causal.models.surrogate import Draw, Surrogate
from botorch_causal.models.trainers import ContinualTrainer, FullRetrainer

__all__ = [
    "AnchoredGPs",
    "Batch",
    "BoTorchSurrogate",
    "ContinualTrainer",
    "DirectDropoutNet",
    "DirectGP",
    "Draw",
    "DropoutNets",
    "FullRetrainer",
    "GraphGP",
    "GraphKernel",
    "NodeGPs",
    "Replay",
    "ScoreModel",
    "SparseNodeGPs",
    "Surrogate",
]
