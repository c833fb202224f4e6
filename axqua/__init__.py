"""Bayesian calibration of river models in few solver runs."""
