"""`load`: any kind of memory from its file."""

from typing import Any

from hebbit.formats.records import read_record
from hebbit.formats.writing import PathLike
from hebbit.memories.bam import BAM
from hebbit.memories.dense import DenseMemory
from hebbit.memories.linear import LinearMemory
from hebbit.memories.memory import Memory
from hebbit.memories.pair_memory import PairMemory

_KINDS: dict[str, Any] = {kind.kind: kind for kind in (Memory, PairMemory, BAM, LinearMemory, DenseMemory)}


def load(path: PathLike) -> Any:
    """The memory that `save` wrote to this file, of whichever kind."""
    record = read_record(path)
    if record.kind not in _KINDS:
        raise ValueError(f"{path} holds a memory of the unknown kind {record.kind!r}. Upgrade hebbit.")
    try:
        return _KINDS[record.kind].from_record(record)
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise ValueError(f"Cannot load {path}: {cause}.") from None
