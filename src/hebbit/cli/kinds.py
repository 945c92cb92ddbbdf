"""What `store`, `associate` and `recall` share, as they serve every kind of memory."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

Rule = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="robust (default), hebb, storkey or projection. "
        "Linear: least-squares (default), gram-schmidt or correlation.",
    ),
]
Update = Annotated[str | None, Option(metavar="NAME", help="greedy (default), synchronous, sequential or random.")]
Keep = Annotated[float | None, Option(metavar="SHARE", help="The share of the connections that exist.")]
Select = Annotated[str | None, Option(metavar="NAME", help="Which connections to keep: largest or seeded.")]
FaultMap = Annotated[
    Path | None,
    Option(metavar="FILE", help="A table like the weights: empty or NaN where a cell works, else its stuck value."),
]

_LINEAR = {"rule", "levels", "quantizer"}
_DENSE = {"temperature", "degree", "binary"}


def store_options(kind: str, order: int, seed: int, stuck: Path | None, **options: Any) -> dict[str, Any]:
    """The library's options for this kind of memory, from those that the user gave."""
    from hebbit.formats.reading import read_matrix

    options |= {"order": None if order == 1 else order, "stuck": stuck}
    allowed = {"linear": _LINEAR, "dense": _DENSE}.get(kind)
    given = only_those_for(kind, options.keys() - _DENSE if allowed is None else allowed, options)
    if stuck is not None:
        given["stuck"] = read_matrix(stuck)
    return given if allowed else given | {"seed": seed}


def only_those_for(kind: str, allowed: set[str], options: dict[str, Any]) -> dict[str, Any]:
    """The options that are not None, which must all be allowed."""
    given = {name: value for name, value in options.items() if value is not None}
    if foreign := [name for name in given if name not in allowed]:
        raise ValueError(f"{foreign[0]}= does not apply to a {kind} memory.")
    return given


def save_and_report(memory: Any, output: Path, json: bool) -> None:
    from hebbit.cli import facts
    from hebbit.cli.output import say_json

    memory.save(output)
    if json:
        return say_json(facts.memory_facts(memory))
    facts.say_memory(memory)
