"""Whether what was written is on the disk, and whether there is room for more."""

import errno
import os
import tempfile
from pathlib import Path

from axqua.errors import AxquaError

FULL = (errno.ENOSPC, errno.EDQUOT)
FULL_IN_WORDS = ("No space left on device", "Disk quota exceeded")


def flush(folder: Path) -> None:
    """Make the files under `folder` survive a power cut."""
    for path in folder.rglob("*"):
        if not path.is_symlink() and path.is_file() and os.access(path, os.R_OK):
            with path.open("rb") as file:
                os.fsync(file.fileno())


def is_full(folder: Path) -> bool:
    """Tried by writing, since the free space says nothing about a quota."""
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            file.write(os.urandom(1 << 18))
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        return error.errno in FULL
    return False


def full_error(path: Path, detail: str = "") -> AxquaError:
    advice = "Free some space and submit again: finished runs are kept."
    return AxquaError(f"No space left: the disk or the quota is full at {path}. {advice} {detail}".strip())
