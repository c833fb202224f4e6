"""The solvers, behind the protocol in `protocol.py`."""
