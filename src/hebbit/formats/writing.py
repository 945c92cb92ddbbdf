"""The one way to write a file: whole, or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np

PathLike = str | os.PathLike[str]


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` only once the block has ended well."""
    target = Path(path).expanduser()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: there is no folder {Path(path).parent}.")
    is_device = target.exists() and not target.is_file()  # or a pipe: it has no old contents to lose
    try:
        with target.open("wb") if is_device else _draft_of(target.resolve()) as stream:
            yield stream
    except BrokenPipeError:
        raise
    except OSError as error:
        raise type(error)(f"Cannot write {path}: {error.strerror or error}.") from None


@contextmanager
def _draft_of(target: Path) -> Iterator[BinaryIO]:
    if target.exists() and not os.access(target, os.W_OK):  # renaming would get past the protection
        raise PermissionError("it is read-only")
    draft = target.with_name(f".hebbit-{secrets.token_hex(6)}.part")
    try:
        with draft.open("xb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        if draft.exists():
            draft.unlink()


def write_text(path: PathLike, text: str) -> None:
    with replacing(path) as stream:
        stream.write(text.encode())


def write_array(path: PathLike, array: np.ndarray) -> None:
    """As CSV with a row for each entry of the first axis, if the name ends so, and else as .npy."""
    with replacing(path) as stream:
        if Path(path).suffix.lower() == ".csv":
            np.savetxt(stream, array.reshape(len(array), -1), "%s" if array.dtype.kind == "f" else "%d", ",")
        else:
            np.save(stream, array)
