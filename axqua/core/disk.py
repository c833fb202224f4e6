"""What to say when nothing can be written."""

import errno
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from axqua.core.errors import AxquaError, InputError

_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_ROOM_BYTES = 1 << 18


def require_room(folder: Path) -> None:
    """Raise if the disk is full. It tries by writing, since the free space says nothing about a quota."""
    try:
        with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
            file.writelines([os.urandom(_ROOM_BYTES)] * 2)
            os.fsync(file.fileno())
    except OSError as error:
        raise_if_full(error, folder)


def raise_if_full(error: OSError, place: Path | str) -> None:
    if error.errno in _FULL:
        raise AxquaError(
            f"The disk is full, or a quota is used up, at {place} ({error.strerror}). "
            "Free some space and submit again: finished runs are kept."
        ) from None


@contextmanager
def explained(folder: Path) -> Iterator[None]:
    """Turn what the file system refuses during work in `folder` into an error for the user."""
    try:
        yield
    except OSError as error:
        raise_if_full(error, folder)
        require_room(folder)  # some libraries raise an error without its number
        if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
            raise InputError(
                f"{error.filename or folder}: {error.strerror}. If the case's folder is read-only, "
                "set `project.sim_dir` to a folder that you can write to."
            ) from None
        raise AxquaError(f"{error}. Once that is mended, submit again: finished runs are kept.") from None
