"""What the estimators share: the gate for data and labels, seeds, and control of threads."""

import functools
import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, TypeVar, dataclass_transform

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data
from threadpoolctl import ThreadpoolController

from hebbit import checks

Seed = int | np.random.RandomState | np.random.Generator | None
Kind = TypeVar("Kind")


@dataclass_transform(eq_default=False)
def estimator(cls: type[Kind]) -> type[Kind]:
    """Write the constructor that scikit-learn asks for, which only stores its arguments."""
    return dataclass(eq=False, repr=False)(cls)


class Network(BaseEstimator):
    """An estimator on dense rows of finite numbers."""

    n_features_in_: int
    classes_: np.ndarray
    _learned = "coef_"  # the attribute that a successful fit sets
    _many_targets = False

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, self._learned)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = self._many_targets
        return tags

    def _rows(self, X: ArrayLike, *, reset: bool, **options: Any) -> np.ndarray:
        # scikit-learn takes longer to see that than many a fit takes.
        if options.keys() <= {"ensure_all_finite"} and _is_plain(X, **options):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        return validate_data(self, X, reset=reset, **{"dtype": np.float64, "order": "C"} | options)

    def _query(self, X: ArrayLike, **options: Any) -> np.ndarray:
        check_is_fitted(self)
        return self._rows(X, reset=False, **options)

    def _rows_and_targets(
        self, X: ArrayLike, y: ArrayLike, *, reset: bool, **options: Any
    ) -> tuple[np.ndarray, np.ndarray]:
        """The targets come as a matrix; `_like_targets` gives answers the shape that they had."""
        if type(y) is np.ndarray and y.ndim == 1 and _is_plain(y[:, None]) and y.shape == getattr(X, "shape", ())[:1]:
            rows, targets = self._rows(X, reset=reset, **options), y
        else:
            rows, targets = self._rows(X, y=y, reset=reset, multi_output=True, y_numeric=True, **options)
        if reset:
            self._target_shape = targets.shape[1:]
        return rows, self._target_matrix(targets)

    def _target_matrix(self, targets: np.ndarray) -> np.ndarray:
        matrix = np.ascontiguousarray(targets, np.float64).reshape(len(targets), -1)
        if matrix.shape[1] != (known := math.prod(self._target_shape)):
            raise ValueError(f"y has {checks.counted(matrix.shape[1], 'column')}, but had {known} before.")
        return matrix

    def _like_targets(self, answers: np.ndarray) -> np.ndarray:
        return answers.reshape(len(answers), *self._target_shape)

    def _rows_and_classes(
        self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None, *, reset: bool, **options: Any
    ) -> tuple[np.ndarray, np.ndarray]:
        """The rows, and the place of each one's label in `classes_`."""
        rows, labels = self._rows(X, y=y, reset=reset, **options)
        if labels.dtype.kind not in "iub":
            check_classification_targets(labels)
        known = np.unique(labels if classes is None else classes) if reset else self.classes_
        if classes is not None and not np.array_equal(np.unique(classes), known):
            raise ValueError(f"classes must stay {known.tolist()}, but is {np.unique(classes).tolist()}.")
        if len(known) < 2:
            raise ValueError("y has only one class, but two are needed. Give partial_fit all of them as classes=[...].")
        self.classes_ = known
        return rows, places_of(labels, known, " Give the first partial_fit all of them as classes=[...].")

    def _one_hot(self, places: np.ndarray) -> np.ndarray:
        return (places[:, None] == np.arange(len(self.classes_))).astype(float)

    @property
    def _is_new(self) -> bool:
        return not self.__sklearn_is_fitted__()


def _is_plain(X: Any, ensure_all_finite: bool | str = True) -> bool:
    is_matrix = type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype == np.float64
    return is_matrix and X.flags.c_contiguous and (not ensure_all_finite or math.isfinite(np.vdot(X, X)))


def places_of(labels: np.ndarray, classes: np.ndarray, way_out: str = "") -> np.ndarray:
    if not (listed := np.isin(labels, classes)).all():
        stranger = labels[~listed].tolist()[0]
        raise ValueError(f"y holds {stranger!r}, which is not among the classes {classes.tolist()}.{way_out}")
    return np.searchsorted(classes, labels)


def all_or_nothing(fit: Callable[..., Kind]) -> Callable[..., Kind]:
    """Make a method that fails, or is interrupted, leave the estimator as it was. It may not change arrays in place."""

    @functools.wraps(fit)
    def guarded(self: Network, *arguments: Any, **options: Any) -> Kind:
        before = dict(vars(self))
        try:
            with one_thread():
                return fit(self, *arguments, **options)
        except BaseException:
            self.__dict__ = before
            raise

    return guarded


_libraries = functools.cache(ThreadpoolController)


def one_thread() -> AbstractContextManager[Any]:
    """Hold BLAS and OpenMP to one thread, as their sums depend on the number of threads."""
    return _libraries().limit(limits=1)


def generator(random_state: Seed) -> np.random.Generator:
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(check_random_state(random_state).randint(2**31))
    if isinstance(random_state, np.random.Generator):
        return random_state
    return np.random.default_rng(checks.whole("random_state", random_state))


def positive(name: str, value: Any, high: float = np.inf) -> float:
    if checks.number(name, value, 0, high) == 0:
        raise ValueError(f"{name} must be above 0, but is {value!r}.")
    return float(value)


def positive_or_auto(name: str, value: Any, high: float = np.inf) -> float | None:
    """None stands for "auto"."""
    if isinstance(value, str) and value != "auto":
        raise ValueError(f"{name} must be 'auto' or a number above 0, but is {value!r}.")
    return None if value is None or isinstance(value, str) else positive(name, value, high)


def read_only(array: np.ndarray) -> np.ndarray:
    """Users' arrays may be writable or not, and Numba would compile a kernel for each."""
    view = array.view()
    view.flags.writeable = False
    return view


def as_bits(rows: np.ndarray, binarize: float | None) -> np.ndarray:
    if binarize is not None:
        return rows > checks.number("binarize", binarize, -1e300)
    wrong = (rows != 1) & (rows != (-1 if (rows == -1).any() else 0))
    if wrong.any():
        row, column = np.argwhere(wrong)[0]
        raise ValueError(
            f"X must hold only 0 and 1, or -1 and 1, but X[{row}, {column}] is {rows[row, column]:g}. "
            "Give a threshold as binarize=0.5."
        )
    return rows > 0


def layer_sizes(given: Any) -> list[int]:
    return [checks.whole("Each of hidden_layer_sizes", size, 1, 10**7) for size in np.ravel(np.array(given, object))]
