import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from hebbit.cli import options

_LISTED = 2000  # values of a state; for more there is --json


def solve(
    file: Annotated[
        Path, Argument(metavar="FILE", help="A G-set edge list, a QUBO matrix, coordinates or a TSPLIB file.")
    ],
    kind: Annotated[
        str | None, Option(metavar="NAME", help="max-cut, qubo or tour, where the file does not say.")
    ] = None,
    seconds: Annotated[float | None, Option(metavar="S", help="Search for this long.")] = None,
    sweeps: Annotated[int | None, Option(metavar="N", help="Max-Cut and QUBO: a budget that repeats exactly.")] = None,
    levels: Annotated[
        int | None, Option(metavar="L", help="Max-Cut and QUBO: round the couplings to this many values.")
    ] = None,
    quantizer: Annotated[
        str | None, Option(metavar="NAME", help="With --levels: clipped (default), equal-area, linear or lloyd-max.")
    ] = None,
    replicas: Annotated[int | None, Option(metavar="N", help="Max-Cut and QUBO: how many networks search.")] = None,
    restarts: Annotated[int | None, Option(metavar="N", help="Tours: a budget that repeats exactly.")] = None,
    method: Annotated[str | None, Option(metavar="NAME", help="Tours: annealed (default) or 1985.")] = None,
    polish: Annotated[str | None, Option(metavar="NAME", help="Tours: 2-opt, after the network.")] = None,
    seed: options.Seed = 0,
    output: options.PictureOutput = None,
    json: options.Json = False,
) -> None:
    """Find a maximum cut, a QUBO's minimum or a short tour."""
    from hebbit import optimize
    from hebbit.cli.output import check_outputs, has_blocks, save_picture, say, say_facts, say_json

    check_outputs([output], [file])
    problem = optimize.read(file, kind=kind)
    print(f"Read {problem.describe()}.", file=sys.stderr)
    given = {"seconds": seconds, "sweeps": sweeps, "levels": levels, "quantizer": quantizer, "replicas": replicas}
    given |= {"restarts": restarts, "method": method, "polish": polish}
    result = optimize.solve(problem, seed=seed, **{name: value for name, value in given.items() if value is not None})
    facts: dict[str, Any]
    if isinstance(result, optimize.Tour):
        facts = {"length": result.length} | ({"network_length": result.network_length} if polish else {})
        facts |= {"restarts": len(result.lengths), "seconds": round(result.seconds, 3), "order": result.order}
    else:
        facts = ({} if result.cut is None else {"cut": result.cut}) | {"energy": result.energy}
        facts |= {"sweeps": result.sweeps, "seconds": round(result.seconds, 3), "state": result.state}
    if json:
        say_json({"name": problem.name, "kind": problem.kind, "size": len(problem)} | facts)
    else:
        if isinstance(result, optimize.Tour):
            say(result.plot_with("maps.tour_text", blocks=has_blocks()))
        say_facts({name.replace("_", " ").capitalize(): _text(name, value) for name, value in facts.items()})
    save_picture(result, output)


def _text(name: str, value: Any) -> Any:
    if name == "order":
        return " ".join(map(str, value)) + "  (the file's first city is 0)"
    if name == "state":
        marks = "-?+" if value.min() < 0 else "?01"
        return "".join(marks[one + 1] for one in value[:_LISTED]) + " ... (--json gives all)" * (len(value) > _LISTED)
    return f"{value:.10g}" if isinstance(value, float) else value
