"""The model's text files."""

from pathlib import Path

from axqua.errors import InputError
from axqua.reading.text import decoded


def read_text(path: Path) -> str:
    try:
        return decoded(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None


def numbered_words(path: Path) -> list[tuple[int, list[str]]]:
    """The lines that hold anything, with their numbers, split as a Fortran READ splits them."""
    lines = (line.replace(",", " ").split() for line in read_text(path).splitlines())
    return [(number, words) for number, words in enumerate(lines, 1) if words]
