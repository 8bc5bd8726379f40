"""Running a trained model on files and text."""
