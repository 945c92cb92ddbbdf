from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option

from hebbit.cli import options


def export(
    memory_file: options.MemoryFile,
    output: Annotated[Path, Option("--output", "-o", metavar="FOLDER", help="Where to write the files.")],
    to: Annotated[str, Option(metavar="NAME", help="verilog, c or csv.")] = "verilog",
    lanes: Annotated[
        int | None, Option(metavar="N", help="Weights added in a clock, by default 16. Fewer are smaller and slower.")
    ] = None,
    name: Annotated[str, Option(metavar="PREFIX", help="The prefix of files, modules and functions.")] = "hebbit",
    update: Annotated[
        str | None, Option(metavar="NAME", help="greedy, synchronous or sequential, instead of the memory's own.")
    ] = None,
    cues: Annotated[int, Option(metavar="N", help="How many cues the exported test has.")] = 128,
    seed: options.Seed = 0,
    verify: Annotated[bool, Option("--verify", help="Build the export and compare it with Python.")] = False,
    synth: Annotated[bool, Option("--synth", help="Measure the Verilog with Yosys and nextpnr.")] = False,
    force: Annotated[bool, Option("--force", help="Replace files of the same names that are yours.")] = False,
    json: options.Json = False,
) -> None:
    """Write a memory as Verilog, C or CSV that recalls bit for bit as Python does."""
    import hebbit
    from hebbit.cli.output import say_facts, say_json
    from hebbit.hardware.export import VerificationError

    chosen: dict[str, Any] = {"to": to, "lanes": lanes, "name": name, "update": update, "cues": cues, "seed": seed}
    try:
        result = hebbit.export(hebbit.load(memory_file), output, **chosen, verify=verify, synth=synth, force=force)
        failed = synth and not result.report["fits"]
    except VerificationError as error:
        result, failed = error.export, True
    if json:
        say_json({"folder": str(result.folder), "files": result.files} | result.report)
    else:
        listed = f"{len(result.files)} files" if to == "verilog" else ", ".join(result.files)
        say_facts({"Wrote": f"{listed} in {result.folder}"} | _lines(result.report))
    if failed:
        raise Exit(1)


def _lines(report: dict[str, Any]) -> dict[str, str]:
    from hebbit.checks import counted

    lines = {}
    if "storage_bits" in report:
        lines["Interface"] = f"{counted(report['cue_bytes'], 'byte')} in, {report['answer_bytes']:,} out"
        lines["Update"] = report["update"] + (f", {counted(report['lanes'], 'lane')}" if "lanes" in report else "")
        lines["Storage"] = f"{report['storage_bits']:,} bits, for {report['information_bits']:,} bits of information"
    if "luts" in report:
        about, device = "about " if report["estimated"] else "", report["device"]
        lines["Estimate" if report["estimated"] else "Synthesis"] = (
            f"{about}{report['luts']:,} LUT4, {counted(report['rams'], 'block RAM')}, "
            + (f"{about}{report['mhz']:.0f} MHz on an {device}" if report["fits"] else f"too large for an {device}")
        )
        time = f", {about}{report['microseconds']:,.1f} µs" if report["fits"] else ""
        lines["A recall"] = f"{report['cycles']:,.0f} clocks{time} (mean of {report['timed_on']})"
    if check := report.get("verification"):
        cues = f" on {counted(report['test_cues'], 'cue')}" if "test_cues" in report else ""
        verdict = f"equal to Python{cues}" if check["passed"] else f"FAILED: {check['failure']}"
        lines["Verified"] = f"{verdict} (by {check['by']})"
    return lines
