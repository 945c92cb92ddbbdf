from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from hebbit.cli import kinds, options

Cues = Annotated[
    list[Path] | None,
    Argument(metavar="CUES", help="Cue files or folders; by default the stored patterns.", show_default=False),
]
Outputs = Annotated[
    list[Path] | None,
    Option(
        "--output",
        "-o",
        metavar="FILE",
        help="Save a sheet (.png, .svg, .pdf), an animation (.gif) or the answers (.npy, .csv).",
    ),
]
Side = Annotated[
    str | None,
    Option("--from", metavar="SIDE", help="For pairs: keys (default) or values. Give plain labels as the CUES."),
]


def recall(
    memory_file: options.MemoryFile,
    cue_files: Cues = None,
    side: Side = None,
    flip: options.Flip = 0,
    erase: options.Erase = 0,
    update: options.OtherUpdate = None,
    max_steps: Annotated[int | None, Option(metavar="N", help="By default 4N flips (greedy) or 100 sweeps.")] = None,
    temperature: Annotated[
        float, Option(metavar="T", help="Thermal noise, in units of the weights; or a dense memory's temperature.")
    ] = 0,
    seed: options.Seed = 0,
    size: options.Size = None,
    draw: Annotated[int, Option(metavar="N", min=0, help="How many cues to draw in the terminal.")] = 6,
    output: Outputs = None,
    json: options.Json = False,
) -> None:
    """Recall from cues, and show cue, answer and stored pattern."""
    import hebbit
    from hebbit import checks
    from hebbit.cli import facts
    from hebbit.cli.output import check_outputs, save_picture, say_json

    check_outputs(output or [], [memory_file, *(cue_files or [])])
    endings = {path: path.suffix.lower() for path in output or []}
    for ending in endings.values():
        checks.choice("The output's file ending", ending, (".png", ".svg", ".pdf", ".gif", ".npy", ".csv"))
    memory = hebbit.load(memory_file)
    two_way, animate = memory.kind in ("pairs", "bam"), ".gif" in endings.values()
    if checks.choice("--from", side or "keys", ("keys", "values")) == "values" and not two_way:
        raise ValueError(f"Only a pair memory recalls from values, but {memory_file} is a {memory.kind} memory.")
    if animate and memory.kind == "linear":
        raise ValueError("A linear memory answers in one step, so there is nothing to animate.")
    cues = _cues(memory, side or "keys", cue_files or [], size, (flip, erase, seed))
    given = {"update": update, "max_steps": max_steps, "temperature": temperature or None}
    allowed = {"linear": set(), "dense": {"max_steps", "temperature"}}.get(memory.kind, set(given))
    chosen = kinds.only_those_for(memory.kind, allowed, given) | ({"seed": seed} if "update" in allowed else {})
    if memory.kind == "linear":
        result = memory.identify(cues)
    else:
        result = memory.recall(**{(side or "keys") if two_way else "cues": cues}, trace=animate, **chosen)
    for path, ending in endings.items():
        if ending == ".gif":
            result.save_gif(path)
        elif ending in (".npy", ".csv"):
            _write_answers(path, result.states if not two_way else result.keys if side == "values" else result.values)
        else:
            save_picture(result, path)
    if json:
        return say_json(facts.recall_facts(result))
    facts.say_recall(result, draw)


def _cues(memory: Any, side: str, files: list[Path], size: str | None, noise: tuple[float, float, int]) -> Any:
    import hebbit
    from hebbit.cli.output import say_how_read

    one_sided = memory.kind in ("hopfield", "dense")
    cues = stored = memory.patterns if one_sided else getattr(memory, side)
    if files and side == "values" and memory.pairing and memory.pairing.labels:
        by_text = {str(label): label for label in memory.pairing.labels}
        cues = memory.pairing.encode([by_text.get(str(text), str(text)) for text in files])
    elif files:
        shape = None if stored else memory.shape if one_sided else getattr(memory, f"{side[:-1]}_shape")
        cues = hebbit.read(*files, shape=shape, size=size, like=stored)
        say_how_read(cues, "cue")
    elif stored is None:
        raise ValueError("This memory was made from weights and holds no patterns, so give a cue file.")
    if not any(noise[:2]):
        return cues
    from hebbit.noise import noisy

    return noisy(cues, stored, *noise)


def _write_answers(path: Path, answers: Any) -> None:
    import csv
    import io

    import numpy as np

    from hebbit.formats.writing import write_array, write_text

    if answers.dtype != object:
        return write_array(path, answers)
    labels = ["" if label is None else label for label in answers]
    if path.suffix.lower() == ".npy":
        return write_array(path, np.array(labels))
    # The apostrophe keeps a spreadsheet from running a label as a formula.
    cells = [
        f"'{label}" if isinstance(label, str) and label.startswith(tuple("=+-@\t\r")) else label for label in labels
    ]
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows([cell] for cell in cells)
    write_text(path, text.getvalue())
