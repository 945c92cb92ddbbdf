"""Export: A-Z at 2 levels, greedy, cues with 10% flips. Yosys and nextpnr for an iCE40 HX8K; gcc for the C."""

import ctypes
import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import hebbit
from benchmarks import baselines
from benchmarks.harness import Row, at_least, at_most, command, race, skipped, within
from hebbit.hardware import programs

BATCH = """#include "hebbit.h"
void recall_all(uint8_t *states, int count) {
    for (; count--; states += HEBBIT_STATE_BYTES) hebbit_recall(states);
}
"""


def installed(*jobs):
    try:
        return all(map(programs.find, jobs))
    except FileNotFoundError:
        return False


def synthesis(letters, folder):
    reports = []
    for lanes in 1, 4, 8, 16:
        report = hebbit.export(letters, folder, lanes=lanes, synth=True).report
        reports.append(report)
        figures = "{luts:,} LUT4, {rams} RAMs, {mhz:.0f} MHz, {cycles:,.0f} clocks, {microseconds:.1f} µs"
        yield Row(f"Verilog, lanes={lanes}", figures.format(**report))
    yield at_most("LUT4 at the narrowest", reports[0]["luts"], 300)
    yield at_most("LUT4 by default", report["luts"], 1000)
    yield at_least("MHz by default", report["mhz"], 100, ".0f")
    yield at_most("µs a recall by default", report["microseconds"], 10, ".1f")
    patterns = baselines.random_case(48, 4)[0]
    for memory in (
        hebbit.store(patterns, rule="hebb", levels=4, quantizer="lloyd-max", update="synchronous"),
        hebbit.store(patterns[:, :20], order=2, levels=3),
        hebbit.associate(patterns[:, :30], patterns[:, 30:], levels=4),
    ):
        reports.append(hebbit.export(memory, folder, lanes=4, synth=True).report)
    errors = [abs(report["estimates"]["luts"] / report["luts"] - 1) for report in reports]
    yield at_most("Worst error of the LUT estimate, on these and three other memories", max(errors), 0.2, ".0%")
    yield at_most("Wrong RAM estimates", sum(report["estimates"]["rams"] != report["rams"] for report in reports), 0)


def netlist(letters, folder):
    """Synthesis can change what a design does, which no figure above would show."""
    hebbit.export(letters, folder, lanes=8, cues=2)
    tools = f"YOSYS={programs.first('yosys')}", f"NEXTPNR={programs.first('nextpnr')}"
    done = subprocess.run(["make", "netlist-test", *tools], cwd=folder, capture_output=True, text=True)
    passed = "PASS: 2 cues" in done.stdout
    yield Row("The testbench on the synthesised netlist", "passes" if passed else "fails", goal="passes", met=passed)


def header(letters, cues, folder):
    hebbit.export(letters, folder, to="c")
    (folder / "batch.c").write_text(BATCH)
    build = partial(programs.run, programs.first("compiler"), "-std=c99", "batch.c", folder=folder)
    build("-Os", "-c")
    size = subprocess.run(["size", "batch.o"], cwd=folder, check=True, capture_output=True, text=True).stdout
    yield at_most("C: bytes of code and data, -Os", int(size.splitlines()[1].split()[3]), 2999)
    build("-O3", "-shared", "-fPIC", "-o", "batch.so")
    recall_all = ctypes.CDLL(str(folder / "batch.so")).recall_all

    def in_c():
        states = np.packbits(cues > 0, axis=1, bitorder="little")
        recall_all(states.ctypes, len(states))
        return np.unpackbits(states, axis=1, bitorder="little")

    def agree(ours, theirs):
        return np.array_equal(ours, np.reshape([result.states > 0 for result in theirs], ours.shape))

    yield race("C, -O3: 1,040 cues", in_c, lambda: list(map(letters.recall, cues)), "Python, a cue a call", 1, agree)


def rows(data):
    letters = hebbit.store(hebbit.examples.letters(), levels=2)
    cues = hebbit.corrupt(np.tile(letters.patterns.flat, (40, 1)), flip=0.1, seed=0)
    large = hebbit.store(baselines.random_case(1024, 61)[0], rule="hebb", levels=4)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        yield from synthesis(letters, folder) if installed("yosys", "nextpnr") else [skipped("Synthesis", "YoWASP")]
        has_flow = installed("yosys", "nextpnr") and shutil.which("iverilog")
        yield from netlist(letters, folder) if has_flow else [skipped("Netlist", "YoWASP and Icarus")]
        yield from header(letters, cues, folder) if installed("compiler") else [skipped("C", "a C compiler")]
        yield within("Writing the Verilog", partial(hebbit.export, letters, folder), 0.2)
        yield within("The same for N=1024 at 4 levels", partial(hebbit.export, large, folder), 1)
        letters.save(folder / "letters.hebbit")
        yield within("`hebbit export`", partial(command, "export", "letters.hebbit", "-o", ".", folder=folder), 2)
