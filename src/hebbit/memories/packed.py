"""Binary patterns held at one bit each."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any

import numpy as np

from hebbit.kernels.layout import LANES
from hebbit.kernels.planes import Planes
from hebbit.patterns import Patterns
from hebbit.weights.packing import sign_planes
from hebbit.weights.records import unpack_signs


class PackedPatterns(Patterns):
    """Indexing unpacks just the patterns that it names, into plain `Patterns`. `flat` unpacks all, on first use."""

    planes: Planes
    count: int

    @classmethod
    def of(cls, patterns: Patterns) -> PackedPatterns:
        packed = cls.__new__(cls)
        parts = {name: value for name, value in vars(patterns).items() if name != "flat"}
        vars(packed).update(parts, planes=sign_planes(patterns.flat), count=len(patterns))
        return packed

    def _unpack(self, rows: np.ndarray) -> np.ndarray:
        words = np.ascontiguousarray(self.planes.bits[rows // LANES, 0, :, rows % LANES], "<u4")
        octets = words.view(np.uint8)[:, : -(-self.neurons // 8)]
        return unpack_signs(octets, self.neurons) if len(rows) else np.zeros((0, self.neurons), np.int8)

    @cached_property
    def flat(self) -> np.ndarray:  # type: ignore[override]
        return self[:].flat

    @property
    def neurons(self) -> int:
        return math.prod(self.pattern_shape)

    def __len__(self) -> int:
        return self.count

    def _plain(self, **parts: Any) -> Patterns:
        plain = Patterns.__new__(Patterns)
        vars(plain).update({name: value for name, value in vars(self).items() if name not in ("planes", "count")})
        return plain.replace(**parts)

    def replace(self, **parts: Any) -> Patterns:
        return self._plain(**parts if "flat" in parts else parts | {"flat": self.flat})

    def __getitem__(self, key: Any) -> Patterns:
        # Patterns that hold their own numbers resolve the key, whatever its form.
        chosen = self._plain(flat=np.arange(self.count)[:, None], has_unknown=False)[key]
        return chosen.replace(flat=self._unpack(chosen.flat[:, 0]), has_unknown=False)
