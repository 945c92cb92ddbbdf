import numpy as np
import pytest
from PIL import Image

import hebbit
from reference import random_signs

SIGNS = random_signs(0, 3, 4, 5)


def test_a_folder_is_read_in_natural_order_with_dark_on(tmp_path):
    for name, pattern in zip(["2", "10", "b"], SIGNS, strict=True):
        Image.fromarray(pattern < 0).save(tmp_path / f"{name}.png")
    patterns = hebbit.read(tmp_path)
    assert patterns.labels == ("2", "10", "b")
    assert np.array_equal(patterns, SIGNS)


def test_arrays_and_tables_give_the_same_patterns(tmp_path):
    np.save(tmp_path / "a.npy", SIGNS > 0)
    np.savez(tmp_path / "a.npz", SIGNS)
    np.savetxt(tmp_path / "a.csv", SIGNS.reshape(3, 20), delimiter=",")
    for name in "a.npy", "a.npz", "a.csv":
        assert np.array_equal(hebbit.read(tmp_path / name, shape="4x5"), SIGNS)


def test_mixed_sizes_name_the_odd_file(tmp_path):
    Image.new("1", (4, 4)).save(tmp_path / "a.png")
    Image.new("1", (4, 5)).save(tmp_path / "b.png")
    with pytest.raises(ValueError, match=r"b\.png.*size="):
        hebbit.read(tmp_path)
    assert hebbit.read(tmp_path, size=(2, 3)).shape == (2, 2, 3)
