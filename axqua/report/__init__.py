"""Figures, tables, layers and the page."""
