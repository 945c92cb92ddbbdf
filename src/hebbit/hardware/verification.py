"""Building an export and running its own test, whose expected values are Python's. A failure raises ProgramError."""

from pathlib import Path

from hebbit import progress
from hebbit.hardware import programs

_WORTH_COMPILING = 1_500_000  # lane clocks; Verilator takes some seconds to build, and then runs far faster


def choose_simulator(lane_clocks: int) -> str:
    installed = programs.find("simulator")
    return "verilator" if "verilator" in installed and lane_clocks > _WORTH_COMPILING else next(iter(installed))


def simulate(copy: Path, name: str, simulator: str) -> None:
    progress.note(f"Simulating with {simulator} ...")
    program, rtl = programs.find("simulator")[simulator], copy / "rtl"
    sources = [f"../tb/{name}_tb.v", *sorted(path.name for path in rtl.glob("*.v"))]
    if simulator == "iverilog":
        programs.run(program, "-g2005", "-o", "../simulation", *sources, folder=rtl)
        _expect_pass(programs.run(Path(program).with_name("vvp"), "-n", "../simulation", folder=rtl))
    else:
        options = "--binary", "-j", "0", "--top-module", f"{name}_tb", "--Mdir", "../build", "-o", "simulation"
        programs.run(program, *options, *sources, folder=rtl)
        _expect_pass(programs.run(copy / "build" / "simulation", folder=rtl))


def run_c_test(copy: Path, name: str) -> None:
    programs.run(programs.first("compiler"), "-std=c99", "-O2", f"{name}_test.c", "-o", "test", folder=copy)
    _expect_pass(programs.run(copy / "test", folder=copy))


def _expect_pass(output: str) -> None:
    if "PASS: " not in output:
        raise programs.ProgramError(f"the test ended early: {output.strip()}")
