"""OpenFOAM, on the user's own case."""
