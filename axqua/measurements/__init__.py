"""Field files in, one table of targets out."""
