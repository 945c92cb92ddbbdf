from typing import Annotated, Any

from typer import Option

from hebbit.cli import cases, options


def predict(
    neurons: Annotated[int, Option(metavar="N", help=cases.NEURONS)],
    patterns: Annotated[int | None, Option(metavar="P", help=cases.PATTERNS)] = None,
    target: Annotated[
        float | None, Option(metavar="SHARE", help="Find the capacity: the most patterns that converge so often.")
    ] = None,
    order: options.Order = 1,
    levels: options.Levels = None,
    quantizer: options.Quantizer = None,
    distance: Annotated[int, Option(metavar="D", help=cases.DISTANCE)] = 0,
    keep: Annotated[float | None, Option(metavar="SHARE", help=cases.KEEP)] = None,
    open: Annotated[float, Option(metavar="SHARE", help=cases.OPEN)] = 0,
    stuck: Annotated[float, Option(metavar="SHARE", help=cases.STUCK)] = 0,
    flipped: Annotated[float, Option(metavar="SHARE", help=cases.FLIPPED)] = 0,
    method: cases.Method = "auto",
    json: options.Json = False,
) -> None:
    """Predict how often a Hebb memory mends a cue in one step."""
    import hebbit
    from hebbit.cli.output import say, say_facts, say_json

    if (patterns is None) == (target is None):
        raise ValueError("Give either --patterns, for a probability, or --target, for a capacity.")
    case: dict[str, Any] = {"neurons": neurons, "order": order, "levels": levels, "quantizer": quantizer, "keep": keep}
    case |= {"distance": distance, "open": open, "stuck": stuck, "flipped": flipped, "method": method}
    most = None if target is None else hebbit.capacity(**case, target=target)
    result = hebbit.predict(**case, patterns=most or 1 if patterns is None else patterns)
    if json:
        return say_json(result.facts() | ({} if most is None else {"target": target, "capacity": most}))
    say(result.case.describe())
    facts = {"Direct convergence": f"{result.direct:.2%}", "Bit error": f"{result.bit_error:.3g}"}
    say_facts(({} if most is None else {"Capacity": most}) | facts | {"Method": result.method})
