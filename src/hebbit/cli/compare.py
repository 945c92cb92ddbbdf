from typing import Annotated, Any

from typer import Option

from hebbit.cli import cases, options


def compare(
    first_neurons: Annotated[int, Option(metavar="N", help="The size of the first-order memory.")] = 128,
    second_neurons: Annotated[int, Option(metavar="N", help="The size of the second-order memory.")] = 32,
    levels: Annotated[int, Option(metavar="L", help="The levels of the curves and the histogram.")] = 4,
    distance: Annotated[int, Option(metavar="D", help=cases.DISTANCE)] = 0,
    target: Annotated[float, Option(metavar="SHARE", help="The direct convergence that a capacity must meet.")] = 0.5,
    trials: Annotated[int, Option(metavar="N", help="For each point.")] = 10_000,
    seed: options.Seed = 0,
    output: options.PictureOutput = None,
    json: options.Json = False,
) -> None:
    """Compare linear and non-linear quantizers at orders 1 and 2."""
    from hebbit.cli.output import check_outputs, check_picture, save_picture, say, say_json
    from hebbit.experiments import comparison

    check_outputs([output], [])
    check_picture(output)
    sizes = {"first_neurons": first_neurons, "second_neurons": second_neurons}
    result = comparison.compare(**sizes, levels=levels, distance=distance, target=target, trials=trials, seed=seed)
    save_picture(result, output)
    if json:
        tables = {"capacities": cases.records(result.capacities), "curves": cases.records(result.curves)}
        return say_json({"levels": levels, "target": target} | tables)
    say(f"The most patterns with direct convergence of {100 * target:g}% or more: simulated (predicted).")
    for _, rows in result.capacities.groupby("order"):
        _say_capacities(rows)
    say(f"\nSaved the figure as {output}." if output else "\nFor the figure, add: -o compare.png")


def _say_capacities(rows: Any) -> None:
    from hebbit.cli.output import say

    rows = rows.assign(text=[f"{row.simulated:,} ({row.predicted:,})" for row in rows.itertuples()])
    exact = rows[rows["levels"].isna()].iloc[0]
    say(f"\nOrder {exact['order']}, {exact['neurons']:,} neurons. Exact sums: {exact['text']}")
    by_levels = {str(count): own["text"].tolist() for count, own in rows.groupby("levels")}
    cases.say_table({"levels": rows["quantizer"].dropna().unique().tolist()} | by_levels, left=1)
