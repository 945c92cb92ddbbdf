from pathlib import Path
from typing import Annotated, Any

from typer import Option

from hebbit.cli import cases, options


def _values(text: str) -> Any:
    return Option(metavar="VALUES", help=text)


def sweep(
    neurons: Annotated[str, _values(cases.NEURONS)],
    patterns: Annotated[str, _values(cases.PATTERNS)],
    order: Annotated[str, _values("How many inputs each weight multiplies.")] = "1",
    levels: Annotated[str | None, _values("At most this many distinct weights; none for exact sums.")] = None,
    quantizer: Annotated[str | None, _values("clipped (default), equal-area, linear or lloyd-max.")] = None,
    distance: Annotated[str, _values(cases.DISTANCE)] = "0",
    keep: Annotated[str | None, _values(cases.KEEP)] = None,
    open: Annotated[str, _values(cases.OPEN)] = "0",
    stuck: Annotated[str, _values(cases.STUCK)] = "0",
    flipped: Annotated[str, _values(cases.FLIPPED)] = "0",
    rule: Annotated[str, _values("hebb, robust, storkey or projection.")] = "hebb",
    converge: Annotated[bool, Option("--converge", help="Recall until the state settles, not for one step.")] = False,
    update: Annotated[str | None, _values("Converge by synchronous (default), greedy, sequential or random.")] = None,
    trials: Annotated[int | None, Option(metavar="N", help="For each case; by default 10,000 for Hebb's rule.")] = None,
    precision: Annotated[
        float | None, Option(metavar="SHARE", help="Go on until the 95% interval reaches this far to each side.")
    ] = None,
    seed: options.Seed = 0,
    method: cases.Method = "auto",
    csv: Annotated[
        Path | None, Option("--csv", "--output", "-o", metavar="FILE", help="Append counts here, and resume from here.")
    ] = None,
    table: Annotated[Path | None, Option(metavar="FILE", help="Save the finished table as CSV.")] = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Save a picture: .png, .svg or .pdf.")] = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler.")] = None,
    json: options.Json = False,
) -> None:
    """Simulate and predict a grid of cases.

    VALUES is one value, a list such as 2,4,8, or a range such as 5:40 or 5:40:5, which includes its end.
    """
    import hebbit
    from hebbit.cli.output import save_picture, say_json
    from hebbit.formats.writing import write_text

    _check_files(csv, table, plot)
    grid: dict[str, Any] = {"neurons": neurons, "patterns": patterns, "order": order, "distance": distance}
    grid |= {"rule": rule, "levels": levels, "quantizer": quantizer, "keep": keep, "converge": converge}
    grid |= {"update": update, "open": open, "stuck": stuck, "flipped": flipped}
    result = hebbit.sweep(
        **grid, trials=trials, precision=precision, seed=seed, method=method, csv=csv, executor=scheduler
    )
    if table:
        write_text(table, result.to_csv(index=False))
    save_picture(result, plot)
    if json:
        return say_json({"rows": cases.records(result)})
    _say_rows(result)


def _check_files(csv: Path | None, table: Path | None, plot: Path | None) -> None:
    from hebbit.cli.output import check_outputs, check_picture
    from hebbit.experiments.ledger import holds_counts

    check_outputs([csv, table, plot], [])
    check_picture(plot)
    if csv and csv.suffix.lower() in (".png", ".svg", ".pdf", ".jpg"):
        raise ValueError(f"{csv} would hold the counts, as CSV. For a picture, use --plot {csv}.")
    if table and ((csv and table.resolve() == csv.resolve()) or holds_counts(table)):
        raise ValueError(f"The table would replace the counts in {table}. Give --table another name.")


def _say_rows(result: Any) -> None:
    from hebbit.cli.output import say

    rows, (fixed, varied) = cases.records(result), result.settings()

    def column(name: str, form: str = "") -> list[str]:
        return ["-" if row[name] is None else format(row[name], form) for row in rows]

    columns = {name: column(name) for name in varied} | {"trials": column("trials", ",")}
    columns |= {name: column(name, ".4f") for name in ("rate", "low", "high")}
    if result["update"].notna().any():
        columns["direct"] = column("direct", ".4f")
    if result["predicted"].notna().any():
        columns |= {"predicted": column("predicted", ".4f"), "method": column("method")}
    say(", ".join(f"{name} {value}" for name, value in fixed.items()))
    cases.say_table(columns | {"bit error": column("bit_error", ".2e")})
