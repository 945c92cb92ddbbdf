"""`export`: a memory as Verilog, C or CSV, checked and measured on request."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import hebbit
from hebbit import checks
from hebbit.formats.writing import PathLike
from hebbit.hardware import programs, synthesis, verification
from hebbit.hardware.circuit import FLIP, Circuit, engine_of
from hebbit.hardware.estimates import estimate
from hebbit.hardware.folder import write_export
from hebbit.hardware.header import c_files
from hebbit.hardware.storage import Storage
from hebbit.hardware.tables import csv_fields, csv_files
from hebbit.hardware.timing import recall_cycles
from hebbit.hardware.verilog import verilog_files

_MOST_CUES = 100_000
_MOST_RAMS = 8 * synthesis.DEVICE_RAMS
_CSV_STATES = 8


@dataclass(frozen=True)
class Export:
    """Where an export is, and what is known of it. For Verilog, `report` is also in report.json."""

    folder: Path
    files: tuple[str, ...]
    report: dict[str, Any]

    def __fspath__(self) -> str:
        return str(self.folder)

    def __repr__(self) -> str:
        return f"<Export to {self.report['to']}: {checks.counted(len(self.files), 'file')} in {self.folder}>"


class VerificationError(RuntimeError):
    """An export did not give Python's results. `export` is what was written."""

    def __init__(self, export: Export) -> None:
        super().__init__(f"The export does not agree with Python: {export.report['verification']['failure']}")
        self.export = export


class _Draft(NamedTuple):
    files: dict[str, str]
    report: dict[str, Any]
    check: Callable[[Path], None]  # takes a copy of the files
    checked_by: str | None


def export(
    memory: Any,
    folder: PathLike,
    *,
    to: str = "verilog",
    lanes: int | None = None,
    name: str = "hebbit",
    update: str | None = None,
    cues: int = 128,
    seed: int = 0,
    verify: bool = False,
    synth: bool = False,
    force: bool = False,
) -> Export:
    """Write a memory from `store` or `associate` into a folder, so that it recalls bit for bit as in Python.

    to: "verilog", "c" or "csv" (the integer weights and biases).
    lanes: the weights that the Verilog core adds in a clock; 16 by default. Fewer are smaller and slower.
    name: the prefix of files, modules and functions.
    update: "greedy", "synchronous" or "sequential", instead of the memory's own order.
    cues, seed: the exported test's cues. Three quarters are stored patterns with 10% flips, the rest random.
    verify: build the export and run its test. Raises `VerificationError` if it differs from Python.
    synth: measure the Verilog with Yosys and nextpnr, for an iCE40 HX8K. Otherwise the report holds estimates.
    force: replace files of the same names that hebbit did not write, or that have been changed.
    """
    checks.choice("to", to, ("verilog", "c", "csv"))
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,39}", name):
        raise ValueError(f"name must be a letter and then up to 39 letters, digits or underscores, but is {name!r}.")
    if synth and to != "verilog":
        raise ValueError("synth=True applies only to to='verilog'.")
    cues, seed = checks.whole("cues", cues, 1, _MOST_CUES), checks.whole("seed", seed)
    if to == "csv":
        draft = _draft_csv(memory, name, seed)
    elif to == "c":
        draft = _draft_c(Circuit.of(memory, update), name, cues, seed, verify)
    else:
        draft = _draft_verilog(Storage.of(Circuit.of(memory, update), lanes), name, cues, seed, verify, synth)
    report = {"hebbit": hebbit.__version__, "to": to, "name": name, **_facts(memory), **draft.report}
    target = Path(folder).expanduser()

    def write() -> Export:
        files = draft.files | ({"report.json": json.dumps(report, indent=2) + "\n"} if to == "verilog" else {})
        write_export(target, f"{to} {name}", files, force)
        return Export(target, tuple(sorted(files)), report)

    result = write()
    if verify:
        with programs.copy_of(target, draft.files) as copy:
            report["verification"] = {"by": draft.checked_by, "passed": True}
            try:
                draft.check(copy)
            except programs.ProgramError as error:
                report["verification"] |= {"passed": False, "failure": str(error)}
                raise VerificationError(write()) from None
    if synth:
        with programs.copy_of(target, draft.files) as copy:
            try:
                report |= _figures(synthesis.synthesize(copy, name), report["cycles"], "synthesis")
            except programs.ProgramError as error:
                raise OSError(f"Synthesis failed: {error}") from None
    return write() if verify or synth else result


def _facts(given: Any) -> dict[str, Any]:
    memory, _ = engine_of(given)
    labels = list(memory.patterns.labels) if memory.patterns else []
    facts = {"neurons": memory.neurons, "order": memory.order, "levels": memory.levels, "labels": labels}
    return facts | {"information_bits": memory.bits}


def _interface(circuit: Circuit, cues: int) -> dict[str, Any]:
    names = "update", "step_limit", "cue_bits", "cue_bytes", "answer_bits", "answer_bytes"
    return {"connected_neurons": circuit.slots, **{name: getattr(circuit, name) for name in names}, "test_cues": cues}


def _figures(size: synthesis.Size, cycles: float, source: str) -> dict[str, Any]:
    microseconds = size.mhz and round(cycles / size.mhz, 2)
    facts = {"source": source, "estimated": source == "estimate", "fits": size.mhz is not None}
    return facts | size._asdict() | {"microseconds": microseconds}


def _draft_verilog(storage: Storage, name: str, cues: int, seed: int, verify: bool, synth: bool) -> _Draft:
    circuit, size = storage.circuit, estimate(storage)
    if synth:
        if size.rams > _MOST_RAMS:
            raise ValueError(
                f"This memory takes {size.rams:,} block RAMs and the {synthesis.DEVICE} has {synthesis.DEVICE_RAMS}, "
                "so synthesis would take long and could not route it. Leave out synth=True for estimates."
            )
        programs.find("yosys"), programs.find("nextpnr")
    vectors = circuit.vectors(cues, seed)
    cycles = recall_cycles(storage, vectors.cues)
    simulator = verification.choose_simulator(int(cycles.sum()) * (storage.lanes + 4)) if verify else None
    typical = round(float(cycles[: vectors.timed].mean()), 1)
    noise = f"stored patterns with {FLIP:.0%} flips" if circuit.memory.patterns else "random cues"
    report = _interface(circuit, cues) | {
        "lanes": storage.lanes,
        "storage_bits": sum(storage.bits().values()),
        "storage": storage.bits(),
        "cycles": typical,
        "most_cycles": int(cycles[: vectors.timed].max()),
        "timed_on": f"{vectors.timed:,} {noise}",
        "device": synthesis.DEVICE,
        **_figures(size, typical, "estimate"),
        "estimates": size._asdict() | {"cycles": typical},
    }
    files = verilog_files(storage, name, vectors, cycles)
    return _Draft(files, report, lambda copy: verification.simulate(copy, name, str(simulator)), simulator)


def _draft_c(circuit: Circuit, name: str, cues: int, seed: int, verify: bool) -> _Draft:
    compiler = next(iter(programs.find("compiler"))) if verify else None
    files, sizes = c_files(circuit, name, circuit.vectors(cues, seed))
    report = _interface(circuit, cues) | {"storage_bits": 8 * sizes["data_bytes"], **sizes}
    return _Draft(files, report, lambda copy: verification.run_c_test(copy, name), compiler)


def _draft_csv(given: Any, name: str, seed: int) -> _Draft:
    memory, cue_bits = engine_of(given)

    def check(copy: Path) -> None:
        states = np.random.default_rng(seed).choice(np.array([-1, 1], np.int8), (_CSV_STATES, memory.neurons))
        orders = [weights.order for weights in memory.network.weights]
        if not np.array_equal(csv_fields(copy, name, orders, states), memory.network.fields(states)):
            raise programs.ProgramError("the files give other fields")

    return _Draft(csv_files(memory, name), {"cue_bits": cue_bits}, check, "reading back")
