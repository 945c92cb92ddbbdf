"""The gate for a problem's numbers: whatever the user holds, to checked arrays of floats."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from hebbit import checks
from hebbit.formats.problem import MAX_VARIABLES, Problem, check_variables

_LARGEST = 1e150  # so that squares and sums stay finite


def reals(name: str, values: Any, *axes: int) -> np.ndarray:
    """Finite floats with one of these numbers of axes."""
    array = as_floats(name, values)
    if axes and array.ndim not in axes:
        raise ValueError(
            f"{name} must be {('a number', 'a vector', 'a matrix')[axes[0]]}, but has shape {array.shape}."
        )
    if (place := _first_unfit(array.ravel())) is not None:
        raise _unfit(name, np.unravel_index(place, array.shape), array.flat[place])
    return array


def as_floats(name: str, values: Any) -> np.ndarray:
    try:
        array = values.toarray() if sparse.issparse(values) else np.asarray(values)
        if array.dtype.kind not in "biufO":
            raise TypeError
        return array.astype(float, copy=False)
    except (TypeError, ValueError, OverflowError):
        raise ValueError(f"{name} must be real numbers, in rows of one length.") from None


def _first_unfit(values: np.ndarray) -> int | None:
    if values.size == 0 or -_LARGEST <= values.min() <= values.max() <= _LARGEST:
        return None
    return int(np.argmin(np.abs(values) <= _LARGEST))


def _unfit(name: str, place: tuple, value: float) -> ValueError:
    where = f"{name}[{', '.join(map(str, place))}]" if place else "it"
    return ValueError(f"{name} must be finite and at most {_LARGEST:g} in size, but {where} is {value}.")


def check_square(name: str, shape: tuple[int, ...], way_out: str = "") -> None:
    if len(shape) != 2 or shape[0] != shape[1] or shape[0] == 0:
        raise ValueError(f"{name} must be a square matrix of at least one row, but has shape {shape}.{way_out}")


def square_matrix(name: str, matrix: Any, at_least: int = 0) -> sparse.csr_array:
    """A copy of a sparse or dense matrix, a `Problem` or a dict {(i, j): value}, which gets `at_least` rows."""
    if isinstance(matrix, Problem):
        matrix = matrix.matrix
    elif isinstance(matrix, Mapping):
        matrix = _from_dict(name, matrix, at_least)
    if not sparse.issparse(matrix):
        matrix = as_floats(name, matrix)
    elif matrix.dtype.kind == "c":
        raise ValueError(f"{name} must be real numbers, but is complex.")
    check_square(name, matrix.shape)
    check_variables(name, matrix.shape[0], matrix.size if sparse.issparse(matrix) else int(np.count_nonzero(matrix)))
    result = sparse.csr_array(matrix.astype(float)) if sparse.issparse(matrix) else _from_dense(matrix)
    result.sum_duplicates()
    result.eliminate_zeros()
    if (place := _first_unfit(result.data)) is not None:
        raise _unfit(name, _place_of(result, place), result.data[place])
    return result


def _from_dense(matrix: np.ndarray) -> sparse.csr_array:
    """Several times quicker than SciPy's way through a list of coordinates."""
    present = matrix != 0
    index = sparse.get_index_dtype(maxval=matrix.size)
    columns = np.broadcast_to(np.arange(len(matrix), dtype=index), matrix.shape)[present]
    starts = np.concatenate([[0], np.count_nonzero(present, axis=1).cumsum()]).astype(index)
    return sparse.csr_array((matrix[present], columns, starts), matrix.shape)


def _place_of(matrix: sparse.csr_array, entry: int) -> tuple[int, int]:
    return int(np.searchsorted(matrix.indptr, entry, "right")) - 1, int(matrix.indices[entry])


def _from_dict(name: str, entries: Mapping, at_least: int) -> sparse.coo_array:
    for key in entries:
        if not isinstance(key, tuple) or len(key) != 2:
            raise ValueError(f"The keys of {name} must be pairs (i, j), but one is {key!r}.")
    places = np.array([[variable_number(name, index) for index in key] for key in entries], int).reshape(-1, 2)
    size = max(at_least, places.max(initial=-1) + 1)
    return sparse.coo_array((as_floats(name, list(entries.values())), tuple(places.T)), (size, size))


def variable_number(name: str, key: Any) -> int:
    return checks.whole(f"A variable in {name} (for other labels, use HopfieldSampler)", key, 0, MAX_VARIABLES)


def off_diagonal(matrix: sparse.csr_array) -> sparse.csr_array:
    diagonal = matrix.diagonal()
    return matrix - sparse.diags_array(diagonal, format="csr") if diagonal.any() else matrix


def each_pair_once(name: str, matrix: sparse.csr_array) -> sparse.csr_array:
    """Symmetric couplings with a zero diagonal. A pair may stand on either side of the diagonal, or equally on both."""
    matrix = off_diagonal(matrix)
    mirror = matrix.T.tocsr()
    same_places = np.array_equal(matrix.indptr, mirror.indptr) and np.array_equal(matrix.indices, mirror.indices)
    if same_places and np.array_equal(matrix.data, mirror.data):
        return matrix
    total = matrix + mirror
    if total.nnz == 2 * matrix.nnz:
        return total
    twice = matrix.multiply(mirror.astype(bool)).tocsr()
    excess = abs(twice - twice.T) - 1e-6 * abs(twice) - 1e-14 * abs(twice).max() * twice.astype(bool)
    if excess.nnz and excess.data.max() > 0:
        row, column = _place_of(excess, int(np.argmax(excess.data > 0)))
        raise ValueError(
            f"{name} must be symmetric or triangular, but {name}[{row}, {column}] is {matrix[row, column]:g} and "
            f"{name}[{column}, {row}] is {matrix[column, row]:g}. Pass one triangle, or the sum of both."
        )
    return total - (twice + twice.T) / 2
