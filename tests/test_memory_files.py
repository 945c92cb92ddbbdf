import os

import numpy as np
import pytest
import safetensors.numpy

import hebbit
import reference
from reference import random_signs

pytestmark = pytest.mark.filterwarnings("ignore::hebbit.StorageWarning")
PATTERNS = hebbit.Patterns(random_signs(0, 6, 5, 7) > 0, "abcdeé")
LOPSIDED = np.random.default_rng(0).integers(-9, 9, (35, 35, 35)) * reference.distinct(35, 2)
MEMORIES = {
    "robust": lambda: hebbit.store(PATTERNS, levels=2, update="sequential"),
    "exact": lambda: hebbit.store(PATTERNS, rule="hebb", order=3),
    "even": lambda: hebbit.store(PATTERNS, rule="hebb", levels=4, quantizer="lloyd-max"),
    "triples": lambda: hebbit.store(PATTERNS, rule="hebb", order=2, levels=4),
    "fine": lambda: hebbit.store(PATTERNS, rule="storkey"),
    "lopsided": lambda: hebbit.Memory.from_weights(LOPSIDED.sum(axis=2), np.arange(35)),
    "lopsided triples": lambda: hebbit.Memory.from_weights(LOPSIDED + LOPSIDED.swapaxes(1, 2)),
}


@pytest.mark.parametrize("name", MEMORIES)
def test_a_loaded_memory_equals_the_saved_one(name, tmp_path):
    memory = MEMORIES[name]()
    memory.save(tmp_path / "m.hebbit")
    loaded = hebbit.load(tmp_path / "m.hebbit")
    cues = random_signs(1, 20, 35)
    assert np.array_equal(loaded.weights, memory.weights)
    assert np.array_equal(loaded.recall(cues).states, memory.recall(cues).states)
    assert loaded.recall(cues).describe() == memory.recall(cues).describe()
    assert (loaded.bits, loaded.update, loaded.recipe) == (memory.bits, memory.update, memory.recipe)


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_write_leaves_the_old_file_whole(failure, tmp_path, monkeypatch):
    def fail(_):
        raise failure

    (path := tmp_path / "m.hebbit").write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(failure)):
        MEMORIES["robust"]().save(path)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == b"old"


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda data: data[:-5], "is damaged or cut short"),
        (lambda data: data[:-1] + bytes([data[-1] ^ 1]), "checksum"),
        (lambda data: data.replace(b"sequential", b"sequentiaL"), "checksum"),
        (lambda data: data.replace(b'version\\": 1', b'version\\": 9'), "has format 9.*Upgrade hebbit"),
        (lambda data: safetensors.numpy.save({"w": np.ones(2)}), "is not a hebbit memory"),
        (lambda data: b"", "is not a hebbit memory"),
    ],
)
def test_a_harmed_file_is_refused(harm, message, tmp_path):
    MEMORIES["robust"]().save(path := tmp_path / "m.hebbit")
    path.write_bytes(harm(path.read_bytes()))
    with pytest.raises(ValueError, match=message):
        hebbit.load(path)
