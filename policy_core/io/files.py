"""Writing files so that a reader finds the old one or the new one, never a part."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path

from policy_core.errors import InputError


def write_atomically(path: Path, content: bytes | str, *, durable: bool = True) -> None:
    """`durable` also waits for the disk, so that the file outlives a power cut."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, f"cannot write {path}: {error.strerror}") from None
    finally:
        partial.unlink(missing_ok=True)


@contextlib.contextmanager
def locked_folder(path: Path, command: str) -> Iterator[None]:
    """Make a command's --out folder, and keep a second such command out of it."""
    if path.is_file():
        raise InputError(f"{path} is a file. --out names a folder")
    path.mkdir(parents=True, exist_ok=True)
    lock = os.open(path, os.O_RDONLY)
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"another `{command}` is running in {path}") from None
        yield
    finally:
        os.close(lock)
