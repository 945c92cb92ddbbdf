"""Writing an export among a user's files.

A list in the folder keeps the hash of each file that an export wrote. Only a file that still has that hash is
ever replaced or removed.
"""

import hashlib
import json
from pathlib import Path

from hebbit.checks import printable
from hebbit.formats.writing import write_text

LEDGER = ".hebbit-export.json"


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _read_ledger(folder: Path) -> dict[str, dict[str, str]]:
    try:
        ledger = json.loads((folder / LEDGER).read_bytes())
        return {export: {path: str(digest) for path, digest in files.items()} for export, files in ledger.items()}
    except (OSError, ValueError, TypeError, AttributeError):
        return {}  # so every file counts as the user's


def write_export(folder: Path, export: str, files: dict[str, str], force: bool = False) -> None:
    """Write `files`, and remove those that the last export of this kind and name wrote and this one does not."""
    ledger = _read_ledger(folder)
    digests = {path: _digest(text.encode()) for path, text in files.items()}
    for parent in {folder, *((folder / path).parent for path in files)}:
        if parent.exists() and not parent.is_dir():
            raise ValueError(f"Cannot export to {printable(str(parent))}: it is a file, not a folder.")

    def found(path: str) -> str | None:
        return _digest((folder / path).read_bytes()) if (folder / path).exists() else None

    present = {path: found(path) for path in files}
    ours = {item for written in ledger.values() for item in written.items()} | set(digests.items())
    theirs = [path for path, digest in present.items() if digest and (path, digest) not in ours]
    if theirs and not force:
        it = "it" if len(theirs) == 1 else "them"
        raise ValueError(
            f"Exporting to {printable(str(folder))} would replace {', '.join(theirs)}, which hebbit did not write or "
            f"you have changed. Choose another folder, or use force=True to replace {it}."
        )
    for path, text in files.items():
        if present[path] != digests[path]:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            write_text(folder / path, text)
    for path, digest in ledger.get(export, {}).items():
        if path not in files and (folder / path).resolve().is_relative_to(folder.resolve()) and found(path) == digest:
            (folder / path).unlink()
    write_text(folder / LEDGER, json.dumps(ledger | {export: digests}, indent=1) + "\n")
