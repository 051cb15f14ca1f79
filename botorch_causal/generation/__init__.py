"""Candidate generators: which DAGs to score next."""

from botorch_causal.generation.base import CandidateGenerator, Candidates
from botorch_causal.generation.draw_search import DrawSearch
from botorch_causal.generation.edge_moves import EdgeMoves
from botorch_causal.generation.ledger import Ledger
from botorch_causal.generation.trust_region import TrustRegion

__all__ = ["CandidateGenerator", "Candidates", "DrawSearch", "EdgeMoves", "Ledger", "TrustRegion"]
