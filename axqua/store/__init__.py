"""Run records and results on disk."""
