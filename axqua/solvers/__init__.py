"""The solvers, behind the protocol in `solver.py`."""
