import json

import numpy as np
import pytest
from PIL import Image

import hebbit

LETTERS = hebbit.examples.letters()


def draw(path, pattern):
    Image.fromarray(np.asarray(pattern) < 0).save(path)


@pytest.fixture
def stored(run, tmp_path):
    (tmp_path / "letters").mkdir()
    for letter in LETTERS:
        draw(tmp_path / "letters" / f"{letter.labels[0]}.png", letter)
    draw(tmp_path / "cue.png", hebbit.corrupt(LETTERS["K"], flip=0.1, seed=1))
    assert run("store", "letters", "--levels", 2, "-o", "letters.hebbit")[0] == 0


def test_the_demo_recalls_letters_from_one_bit_weights(run):
    status, output, _ = run("demo", "--json")
    assert status == 0
    assert json.loads(output)["memory"]["levels"] == 2
    assert json.loads(output)["evaluation"]["rate"] > 0.99
    assert "stored H" in run("demo")[1]


def test_a_folder_of_pictures_is_stored_and_recalled(run, stored):
    outputs = ["-o", "sheet.png", "-o", "course.gif", "-o", "answer.npy", "-o", "answer.csv"]
    status, output, errors = run("recall", "letters.hebbit", "cue.png", *outputs)
    assert status == 0
    assert "cue: K after 20 steps" in output
    assert "Read 1 cue of 20x10" in errors
    assert np.array_equal(np.load("answer.npy")[0], LETTERS["K"])
    assert np.array_equal(np.loadtxt("answer.csv", delimiter=","), LETTERS["K"].flat[0])
    with Image.open("course.gif") as animation, Image.open("sheet.png") as sheet:
        assert (animation.n_frames, animation.size) == (21, sheet.size)
    assert json.loads(run("recall", "letters.hebbit", "cue.png", "--json")[1])["labels"] == ["K"]


def test_evaluate_prints_the_library_s_rate(run, stored):
    printed = json.loads(run("evaluate", "letters.hebbit", "--flip", 0.3, "--json", "-o", "rates.svg")[1])
    assert printed["rate"] == hebbit.evaluate(hebbit.store(LETTERS, levels=2), flip=0.3).rate


def test_a_warning_speaks_in_options_and_show_gives_the_thresholds(run, stored):
    _, _, errors = run("store", "letters", "--rule", "hebb", "--levels", 3, "-o", "hebb.hebbit")
    assert "Warning: 26 of 26 patterns" in errors
    assert "Use --rule robust" in errors
    _, output, _ = run("show", "hebb.hebbit", "-o", "weights.png")
    assert "0 of 26" in output
    assert f"threshold {0.612 * 26**0.5:.3g}" in output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["store", "nowhere", "-o", "m"], "nowhere"),
        (["store", "letters", "--rule", "heb", "-o", "m"], "'robust', 'hebb'"),
        (["store", "letters", "-o", "letters/A.png"], "one of the inputs"),
        (["store", "letters", "-o", "nowhere/m"], "no folder nowhere"),
        (["recall", "cue.png", "cue.png"], "not a hebbit memory"),
        (["evaluate", "letters.hebbit", "--flip", 10], "from 0 to 1"),
    ],
)
def test_a_mistake_is_one_message_and_status_2(run, stored, arguments, message):
    status, output, errors = run(*arguments)
    assert (status, output) == (2, "")
    assert errors.count("Error: ") == 1
    assert message in errors.splitlines()[-1]


@pytest.mark.filterwarnings("ignore::hebbit.StorageWarning")
@pytest.mark.parametrize("options", [{}, {"rule": "hebb", "order": 3}, {"rule": "storkey", "levels": 5}])
@pytest.mark.parametrize("patterns", [hebbit.examples.kana()[:3], hebbit.Patterns(np.eye(7)[:2], [r"$\x$", "\x1b"])])
def test_values_draw_themselves(patterns, options):
    memory = hebbit.store(patterns, **options)
    result = memory.recall(hebbit.corrupt(patterns, erase=0.3, seed=0))
    for value in patterns, memory, result, result[0], hebbit.evaluate(memory, trials=4):
        assert value._repr_png_().startswith(b"\x89PNG")
