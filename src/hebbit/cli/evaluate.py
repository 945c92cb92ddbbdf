from typing import Annotated, Any

from typer import Option

from hebbit.cli import options


def evaluate(
    memory_file: options.MemoryFile,
    flip: options.Flip = 0.1,
    erase: options.Erase = 0,
    trials: Annotated[int | None, Option(metavar="N", help="How many cues; by default about 2,000.")] = None,
    update: options.OtherUpdate = None,
    open: options.Open = 0,
    stuck: options.Stuck = 0,
    flipped: options.Flipped = 0,
    noise: options.Noise = 0,
    chips: Annotated[int, Option(metavar="N", help="With faults, how many faulty chips share the cues.")] = 20,
    seed: options.Seed = 0,
    output: options.PictureOutput = None,
    json: options.Json = False,
) -> None:
    """Measure how often the stored patterns come back from noise."""
    import hebbit
    from hebbit.cli import facts
    from hebbit.cli.output import check_outputs, save_picture, say_json

    check_outputs([output], [memory_file])
    memory = hebbit.load(memory_file)
    faults: dict[str, Any] = {"open": open, "stuck": stuck, "flipped": flipped, "noise": noise, "chips": chips}
    result = hebbit.evaluate(memory, flip=flip, erase=erase, trials=trials, seed=seed, update=update, **faults)
    save_picture(result, output)
    if json:
        return say_json(facts.evaluation_facts(result))
    facts.say_evaluation(result, "Nearest its value" if memory.kind == "linear" else "Exact recall")
