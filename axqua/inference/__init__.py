"""Bayesian active learning. Arrays in, arrays out: no file, solver or river is known here."""
