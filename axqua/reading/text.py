"""From bytes to text."""

from charset_normalizer import from_bytes


def decoded(content: bytes) -> str:
    """The text of a file in UTF-8, UTF-16 or Windows-1252, without its byte-order mark; "" if it is none of them."""
    # Tables of numbers look like noise to the detector, so it gets few candidates and no limit on noise.
    best = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=100, preemptive_behaviour=False)
    return str(best.best() or "")
