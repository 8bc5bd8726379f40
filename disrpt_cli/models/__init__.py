"""Networks, and how they are built, saved, loaded and run."""
