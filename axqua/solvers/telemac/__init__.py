"""TELEMAC-2D, alone or with GAIA."""
