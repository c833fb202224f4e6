"""From bytes to text."""

from charset_normalizer import from_bytes

_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]  # by preference; the last takes any bytes


def decoded(content: bytes) -> str:
    """The text of a file in UTF-8, UTF-16 or Windows-1252, without its byte-order mark."""
    # A table of numbers looks like noise and has no language, so the detector's own ranking says nothing.
    matches = from_bytes(content, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False)
    return str(min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=""))
