"""Gradient descent with momentum, online or in batches, on the compiled backpropagation."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from hebbit.kernels.layout import aligned
from hebbit.kernels.networks.backpropagation import SIGNALS, STRIDE, UNITS, WEIGHTS, backpropagate
from hebbit.kernels.networks.products import ROWS, WIDTH
from hebbit.networks.epochs import Plateau, pieces
from hebbit.networks.layers import Layers

_RATE_CUTS = 4


@dataclass(frozen=True)
class Pace:
    rate: float
    momentum: float
    batch: int
    decay: float


class Descent:
    """Layers and their data, laid out as the kernel wants them."""

    def __init__(self, layers: Layers, velocity: np.ndarray, rows: np.ndarray, targets: np.ndarray, batch: int) -> None:
        self._layers = layers
        units = np.array(layers.sizes)
        strides = (units // WIDTH + 1) * WIDTH
        signal_ends = np.cumsum(strides * (batch + ROWS))
        weight_ends = np.cumsum([0, *(strides[1:] * (units[:-1] // ROWS + 1) * ROWS)])
        starts = [0, *signal_ends[:-1]], [0, *weight_ends[:-1]]
        self._plan = np.column_stack([units, strides, *starts, [0, *layers.activations]])
        sizes = weight_ends[-1], weight_ends[-1], signal_ends[-1], signal_ends[-1], units.max() * WIDTH
        self._state = tuple(aligned((int(size),), np.float32) for size in sizes)
        for count, stride, start in self._plan[:, [UNITS, STRIDE, SIGNALS]]:
            self._state[2][start + count : start + batch * stride : stride] = 1
        self._rows, self._targets = _padded(rows, strides[0]), _padded(targets, strides[-1])
        self._rows[:, units[0]] = 1
        for padded, flat in zip(self._state, (layers.weights, velocity), strict=False):
            for view, matrix in zip(self._views(padded), layers.split(flat), strict=True):
                view[:] = matrix

    def snapshot(self) -> np.ndarray:
        return self._state[0].copy()

    def restore(self, snapshot: np.ndarray) -> None:
        self._state[0][:], self._state[1][:], self._state[3][:] = snapshot, 0, 0
        np.nan_to_num(self._state[2], copy=False, posinf=0, neginf=0)

    def is_sound(self) -> bool:
        return bool(np.abs(self._state[0]).max() < 1e12)

    def position(self) -> tuple[np.ndarray, np.ndarray]:
        """The weights and their velocity."""
        weights, velocity = (np.concatenate(self._views(one), axis=None, dtype=float) for one in self._state[:2])
        return weights, velocity

    def learn(self, orders: np.ndarray, pace: Pace) -> float:
        """Show these epochs of rows, and return the mean loss on the way."""
        lesson = self._plan, self._state, self._rows, self._targets
        settings = pace.batch, self._layers.classifies, pace.rate, pace.momentum, pace.decay
        parts = pieces(len(orders[0]), 3 * len(self._state[0]), pace.batch)
        return (
            sum(backpropagate(*lesson, np.ascontiguousarray(orders[:, part]), *settings) for part in parts)
            / orders.size
        )

    def _views(self, padded: np.ndarray) -> list[np.ndarray]:
        return [
            padded[start : start + (inputs + 1) * stride].reshape(-1, stride)[:, :units]
            for inputs, (units, stride, start) in zip(
                self._layers.sizes, self._plan[1:, [UNITS, STRIDE, WEIGHTS]].tolist(), strict=False
            )
        ]


def _padded(rows: np.ndarray, stride: int) -> np.ndarray:
    result = aligned((len(rows), stride), np.float32)
    result[:, : rows.shape[1]] = rows
    return result


def descend(
    descent: Descent, schedule: Iterable[np.ndarray], pace: Pace, plateau: Plateau, adapts: bool, enough: float
) -> tuple[Pace, list[float], int]:
    """Learn until the loss is `enough`, or stays on a plateau. Returns the last pace, each round's loss, the epochs.

    The rate is halved at each plateau. If it `adapts`, a round that diverges is also tried again more slowly.
    """
    losses: list[float] = []
    epochs = cuts = 0
    for orders in schedule:
        before = descent.snapshot()
        for _ in range(30):
            loss = descent.learn(orders, pace)
            if descent.is_sound() and loss < np.inf and not (adapts and losses and loss > 3 * losses[0]):
                break
            if not adapts:
                raise ValueError(f"Learning diverges at learning_rate_init={pace.rate:g}. Lower it, or use 'auto'.")
            descent.restore(before)
            pace = replace(pace, rate=pace.rate / 3)
        else:
            raise ValueError("Learning diverges at every rate. Scale the data, or use standardize=True.")
        losses.append(loss)
        epochs += len(orders)
        if plateau.reached(loss):
            pace, cuts = replace(pace, rate=pace.rate / 2), cuts + 1
        if cuts > _RATE_CUTS or (plateau.tol and loss < enough):
            break
    return pace, losses, epochs
