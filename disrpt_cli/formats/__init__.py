"""Readers and writers of the DISRPT files. Nothing here imports torch."""
