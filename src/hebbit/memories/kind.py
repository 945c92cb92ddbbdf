"""What every kind of memory has."""

from abc import ABC, abstractmethod
from typing import ClassVar, Self

from hebbit.drawing import Drawable
from hebbit.formats.records import Record, write_record
from hebbit.formats.writing import PathLike
from hebbit.memories.diagnosis import warn


class Kind(Drawable, ABC):
    kind: ClassVar[str]  # its name in a file

    @property
    @abstractmethod
    def problem(self) -> str | None:
        """If the memory cannot hold what it was given: how much, why, and what would help."""

    def checked(self) -> Self:
        """This memory, after a warning if it has a `problem`."""
        if self.problem:
            warn(self.problem)
        return self

    def save(self, path: PathLike) -> None:
        """Write a file for `hebbit.load`. A failed or interrupted write leaves an old file whole."""
        write_record(path, self.to_record())

    @abstractmethod
    def to_record(self) -> Record: ...
