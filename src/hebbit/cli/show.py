from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from hebbit.cli import options


def show(
    files: Annotated[list[Path], Argument(metavar="FILES...", help="A memory, or pattern files and folders.")],
    shape: options.Shape = None,
    size: options.Size = None,
    invert: options.Invert = False,
    draw: Annotated[int, Option(metavar="N", min=1, help="How many patterns to draw in the terminal.")] = 26,
    output: options.PictureOutput = None,
    json: options.Json = False,
) -> None:
    """Show a memory and its weights, or patterns as hebbit reads them."""
    import numpy as np

    import hebbit
    from hebbit.cli.output import check_outputs, save_picture, say_how_read, say_json, say_sheet
    from hebbit.formats.records import is_memory_file
    from hebbit.plots.tiles import pattern_tiles

    check_outputs([output], files)
    if len(files) == 1 and is_memory_file(files[0]):
        return _show_memory(files[0], output, json)
    patterns = hebbit.read(*files, shape=shape, size=size, invert=invert)
    say_how_read(patterns)
    save_picture(patterns, output)
    if json:
        described = {"patterns": len(patterns), "shape": patterns.pattern_shape, "labels": patterns.labels}
        return say_json(described | {"values": np.asarray(patterns)})
    say_sheet(pattern_tiles(patterns, draw), len(patterns))


def _show_memory(file: Path, output: Path | None, json: bool) -> None:
    import hebbit
    from hebbit.cli import facts
    from hebbit.cli.output import has_blocks, save_picture, say, say_json
    from hebbit.memories.inspection import matrix_view, weight_spread
    from hebbit.plots import terminal

    memory = hebbit.load(file).checked()
    save_picture(memory, output)
    spread = weight_spread(memory, 17)
    if json:
        return say_json(facts.memory_facts(memory) | {"histogram": spread._asdict()})
    facts.say_memory(memory)
    view = matrix_view(memory, 72)
    say(f"\n{view.title}")
    say(terminal.matrix(view.weights, has_blocks()))
    say(spread.title)
    say(terminal.histogram(spread, has_blocks()))
