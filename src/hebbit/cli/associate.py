from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from hebbit.cli import kinds, options

PairBy = Annotated[
    str | None, Option(metavar="HOW", help="name or order. By default by name, if keys and values share any.")
]
ValueShape = Annotated[str | None, Option(metavar="HxW", help="The shape of one value, where a file does not say.")]
Size = Annotated[str | None, Option(metavar="HxW", help="Resize the keys' pictures to this height and width.")]


def associate(
    keys: Annotated[Path, Argument(metavar="KEYS", help="A pattern file or a folder.", show_default=False)],
    values: Annotated[Path, Argument(metavar="VALUES", help="Another, or a list of labels.", show_default=False)],
    output: options.MemoryOutput,
    labels: Annotated[bool, Option("--labels", help="VALUES is a text file with a label on each line.")] = False,
    pair_by: PairBy = None,
    bipartite: Annotated[bool, Option("--bipartite", help="A two-layer BAM; its default rule is hebb.")] = False,
    linear: Annotated[bool, Option("--linear", help="A linear memory, on real values.")] = False,
    rule: kinds.Rule = None,
    order: options.Order = 1,
    levels: options.Levels = None,
    quantizer: options.Quantizer = None,
    keep: kinds.Keep = None,
    select: kinds.Select = None,
    stuck: kinds.FaultMap = None,
    update: kinds.Update = None,
    seed: options.Seed = 0,
    shape: Annotated[str | None, Option(metavar="HxW", help="The shape of one key, where a file does not say.")] = None,
    value_shape: ValueShape = None,
    size: Size = None,
    value_size: Annotated[str | None, Option(metavar="HxW", help="Resize the values' pictures.")] = None,
    invert: options.Invert = False,
    json: options.Json = False,
) -> None:
    """Store keys with their values, to recall either from the other."""
    import hebbit
    from hebbit.cli.output import check_outputs, say_how_read
    from hebbit.memories.pairing import in_order_of

    if linear and (bipartite or labels):
        raise ValueError(f"{'bipartite' if bipartite else 'labels'}= does not apply to a linear memory.")
    check_outputs([output], [keys, values, stuck])
    of_weights = {"rule": rule, "levels": levels, "quantizer": quantizer, "keep": keep, "select": select}
    chosen = kinds.store_options("linear" if linear else "pair", order, seed, stuck, update=update, **of_weights)
    cues = hebbit.read(keys, shape=shape, size=size, invert=invert, binary=not linear)
    say_how_read(cues, "key")
    answers: Any
    if labels:
        answers = _read_labels(values)
    else:
        try:
            answers = hebbit.read(values, shape=value_shape, size=value_size, invert=invert, binary=not linear)
        except ValueError as error:
            could_be_labels = values.suffix.lower() in (".txt", ".csv") and not linear
            raise ValueError(f"{error}{' If it lists labels, add --labels.' if could_be_labels else ''}") from None
        say_how_read(answers, "value")
        answers = in_order_of(cues, answers, pair_by)
    if linear:
        return kinds.save_and_report(hebbit.linear(cues, answers, **chosen), output, json)
    kinds.save_and_report(hebbit.associate(cues, answers, bipartite=bipartite, **chosen), output, json)


def _read_labels(file: Path) -> list[str]:
    try:
        lines = [line.strip() for line in file.expanduser().read_text("utf-8-sig").rstrip().splitlines()]
    except UnicodeDecodeError:
        raise ValueError(f"Cannot read {file}: it is not UTF-8 text.") from None
    if "" in lines:
        raise ValueError(f"Cannot read {file}: line {lines.index('') + 1} has no label.")
    return lines
