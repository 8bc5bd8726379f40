"""Training data, the loop, plans and the run folder."""
