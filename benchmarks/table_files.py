"""Reading files, and refusing what is too large."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

import hebbit
from benchmarks.harness import Row, at_least, at_most, duration, peak_megabytes, race, skipped, timed, within

CAP = 2 * 10**9


def write_table(path, megabytes, width, on="1", off="-1", label=""):
    bits = np.random.default_rng(0).random((max(2, 20_000 // width), width)) < 0.5
    block = "".join(label + ",".join(row) + "\n" for row in np.where(bits, on, off))
    path.write_text(block * max(1, round(megabytes * 1e6 / len(block))))
    return path


def against_loadtxt(job, path, **options):
    def agree(ours, theirs):
        return np.array_equal(ours.flat.ravel() > 0, theirs.ravel() > 0)

    return race(
        job, lambda: hebbit.read(path), lambda: np.loadtxt(path, delimiter=",", **options), "numpy.loadtxt", 0.5, agree
    )


def table_rows(folder):
    small, large = (write_table(folder / f"{size}.csv", size, 1024) for size in (10, 100))
    yield against_loadtxt("CSV of ±1, 1,024 a row, 10 MB", small)
    yield against_loadtxt("CSV of ±1, 1,024 a row, 100 MB", large)
    (_, small_time), (_, large_time) = timed(lambda: hebbit.read(small), lambda: hebbit.read(large))
    yield at_most("Time for 100 MB over time for 10 MB", large_time / small_time, 15, ".1f")
    idle = peak_megabytes("import hebbit; hebbit.read")
    peaks = [peak_megabytes(f"import hebbit; hebbit.read({str(path)!r})") - idle for path in (small, large)]
    yield at_most(f"Memory for 100 MB ({peaks[1]} MB) over memory for 10 MB", peaks[1] / peaks[0], 15, ".1f")
    path = folder / "other.csv"
    yield against_loadtxt("CSV of 0 and 1, 25 a row, 10 MB", write_table(path, 10, 25, off="0"))
    yield against_loadtxt("CSV of ±1.0, 10 MB", write_table(path, 10, 1024, "1.0", "-1.0"))
    yield against_loadtxt("CSV from numpy.savetxt, 10 MB", write_table(path, 10, 1024, f"{1:.18e}", f"{-1:.18e}"))
    for name, label in ("labels", "cat,"), ("quoted labels", '"cat",'):
        yield against_loadtxt(f"CSV with {name}, 10 MB", write_table(path, 10, 100, label=label), usecols=range(1, 101))


def refusal(job, *arguments):
    """The command must stop with status 2 under a cap on its address space."""
    code = f"import resource; resource.setrlimit(resource.RLIMIT_AS, ({CAP}, {CAP})); import hebbit.__main__"
    start = time.perf_counter()
    done = subprocess.run([sys.executable, "-c", code, *map(str, arguments)], capture_output=True, text=True)
    seconds = time.perf_counter() - start
    refused = done.returncode == 2 and done.stderr.count("Error: ") == 1
    return Row(f"Command refuses {job}, under a 2 GB cap", duration(seconds), goal="2 s", met=refused and seconds <= 2)


def limit_rows(folder):
    photo, claim, output = folder / "photo.jpg", folder / "claim.npy", folder / "m.hebbit"
    picture = Image.effect_noise((4000, 3000), 10).convert("RGB")
    ImageDraw.Draw(picture).ellipse((1000, 500, 3000, 2500), outline="black", width=100)
    picture.save(photo)
    with claim.open("wb") as stream:
        np.lib.format.write_array_header_1_0(stream, {"descr": "|i1", "fortran_order": False, "shape": (10**6,) * 2})
    np.save(folder / "wide.npy", np.random.default_rng(0).random((5, 1000)) < 0.5)
    yield within("12-megapixel photo to 64x64", lambda: hebbit.read(photo, size=64), 1)
    yield refusal("that photo without --size", "store", photo, "-o", output)
    yield refusal("a header of 10^12 entries", "store", claim, "-o", output)
    options = "--rule", "hebb", "--order", 5, "--levels", 2, "-o", output
    yield refusal("order 5 quantized at N = 1000", "store", folder / "wide.npy", *options)


def wild_row(data):
    job = "Public pattern files read as their authors meant, given their shape"
    if data is None:
        return skipped(job, "--data")
    readings, right = json.loads((data / "wild" / "readings.json").read_text("utf-8")), 0
    for name, reading in readings.items():
        patterns = hebbit.read(data / "wild" / name, shape=reading["shape"])
        right += len(patterns) == reading["count"] and reading["ones"] in (None, (patterns.flat > 0).sum())
    return at_least(job, right, len(readings), "d")


def rows(data):
    yield wild_row(data)
    with tempfile.TemporaryDirectory() as folder:
        yield from table_rows(Path(folder))
        yield from limit_rows(Path(folder))
