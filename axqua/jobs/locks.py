"""Locks as signs of life. The system frees a lock when its holder dies, and a copied file carries none."""

import fcntl
from pathlib import Path
from typing import BinaryIO


def hold(path: Path) -> BinaryIO:
    """Wait for the lock. It lasts until the file is closed, here and in every process that inherits it."""
    file = path.open("ab+")
    fcntl.flock(file, fcntl.LOCK_EX)
    return file


def is_held(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False
