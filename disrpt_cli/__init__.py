"""Train, run and score discourse models for the DISRPT benchmark."""

__version__ = "0.1.0"
