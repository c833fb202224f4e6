"""Whether what was written is on the disk, and what to say when nothing can be written."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from axqua.errors import AxquaError, InputError

_ROOM_BYTES = 1 << 18
FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
FULL_IN_WORDS = ("No space left on device", "Disk quota exceeded", "File size limit exceeded", "File too large")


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
            file.write(os.urandom(_ROOM_BYTES))
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        return error.errno in FULL
    return False


def is_nearly_full(folder: Path) -> bool:
    """Cheap enough to be asked all the time. Some network drives report no size at all."""
    usage = shutil.disk_usage(folder)
    return usage.total > 0 and usage.free < _ROOM_BYTES


def full_error(folder: Path, detail: str = "No space left on device") -> AxquaError:
    return AxquaError(
        f"The disk is full, or a quota is used up, at {folder} ({detail}). "
        "Free some space and submit again: finished runs are kept."
    )


@contextmanager
def explained(folder: Path) -> Iterator[None]:
    """Turn what the file system refuses during work in `folder` into an error for the user."""
    try:
        yield
    except AxquaError:
        raise
    except OSError as error:
        if error.errno in FULL:
            raise full_error(folder, str(error.strerror)) from None
        if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
            raise InputError(
                f"{error.filename or folder}: {error.strerror}. If the case's folder is read-only, "
                "set `project.sim_dir` to a folder that you can write to."
            ) from None
        raise AxquaError(f"{error}. Once that is mended, submit again: finished runs are kept.") from None
    except Exception:
        if is_full(folder):  # libraries that write maps and pictures have errors of their own for this
            raise full_error(folder) from None
        raise
