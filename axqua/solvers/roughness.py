"""A factor on Manning's n, in other friction laws."""

# By a zone's law. Strickler's and Chezy's coefficients go with 1 / n. A roughness height goes with n^6, by Strickler's
# formula n = ks^(1/6) / 26.
_HEIGHTS = ("nikuradse", "colebrook-white", "haaland", "openfoam ks")
_POWERS = {"manning": 1, "strickler": -1, "chezy": -1} | dict.fromkeys(_HEIGHTS, 6)


def knows_law(law: str) -> bool:
    return law.lower() in _POWERS


def rougher(law: str, factor: float) -> float:
    """The factor on a value in this law that equals `factor` on Manning's n."""
    return float(factor ** _POWERS.get(law.lower(), 0))
