"""Counts, scores, significance and their tables. Nothing here imports torch."""
