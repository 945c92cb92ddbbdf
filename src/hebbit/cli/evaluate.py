from typing import Annotated

from typer import Option

from hebbit.cli import options


def evaluate(
    memory_file: options.MemoryFile,
    flip: options.Flip = 0.1,
    erase: options.Erase = 0,
    trials: Annotated[int | None, Option(metavar="N", help="How many cues; by default about 2,000.")] = None,
    update: options.OtherUpdate = None,
    seed: options.Seed = 0,
    output: options.PictureOutput = None,
    json: options.Json = False,
) -> None:
    """Measure how often the stored patterns come back from noise."""
    import hebbit
    from hebbit.cli import facts
    from hebbit.cli.output import check_outputs, save_picture, say_json

    check_outputs([output], [memory_file])
    result = hebbit.evaluate(hebbit.load(memory_file), flip=flip, erase=erase, trials=trials, seed=seed, update=update)
    save_picture(result, output)
    if json:
        return say_json(facts.evaluation_facts(result))
    facts.say_evaluation(result)
