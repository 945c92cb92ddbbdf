from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from hebbit.cli import options

Cues = Annotated[
    list[Path] | None,
    Argument(metavar="[CUES]...", help="Cue files or folders; by default the stored patterns.", show_default=False),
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


def recall(
    memory_file: options.MemoryFile,
    cue_files: Cues = None,
    flip: options.Flip = 0,
    erase: options.Erase = 0,
    update: options.OtherUpdate = None,
    max_steps: Annotated[int | None, Option(metavar="N", help="By default 4N flips (greedy) or 100 sweeps.")] = None,
    temperature: Annotated[float, Option(metavar="T", help="Thermal noise, in units of the weights.")] = 0,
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
    from hebbit.cli.output import check_outputs, save_picture, say_how_read, say_json
    from hebbit.formats.writing import write_array

    check_outputs(output or [], [memory_file, *(cue_files or [])])
    endings = {path: path.suffix.lower() for path in output or []}
    for ending in endings.values():
        checks.choice("The output's file ending", ending, (".png", ".svg", ".pdf", ".gif", ".npy", ".csv"))
    memory = hebbit.load(memory_file)
    if cue_files:
        cues = hebbit.read(*cue_files, shape=None if memory.patterns else memory.shape, size=size, like=memory.patterns)
        say_how_read(cues, "cue")
    elif (cues := memory.patterns) is None:
        raise ValueError(f"{memory_file} holds no patterns, so give a cue file.")
    if flip or erase:
        cues = hebbit.corrupt(cues, flip=flip, erase=erase, seed=seed)
    animate = ".gif" in endings.values()
    result = memory.recall(cues, update=update, max_steps=max_steps, temperature=temperature, seed=seed, trace=animate)
    for path, ending in endings.items():
        if ending == ".gif":
            result.save_gif(path)
        elif ending in (".npy", ".csv"):
            write_array(path, result.states)
        else:
            save_picture(result, path)
    if json:
        return say_json(facts.recall_facts(result))
    facts.say_recall(result, draw)
