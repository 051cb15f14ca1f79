"""The DrBO paper's experiments, rerun with `DrBO.paper`."""
