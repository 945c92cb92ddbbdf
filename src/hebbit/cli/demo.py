from hebbit.cli import options


def demo(
    levels: options.Levels = 2,
    flip: options.Flip = 0.1,
    seed: options.Seed = 0,
    output: options.PictureOutput = None,
    json: options.Json = False,
) -> None:
    """Store A to Z in one-bit weights and recall them from noise."""
    import hebbit
    from hebbit.cli import facts
    from hebbit.cli.output import check_outputs, save_picture, say, say_json, say_sheet
    from hebbit.plots.tiles import recall_tiles

    check_outputs([output], [])
    letters = hebbit.examples.letters()
    memory = hebbit.store(letters, levels=levels, seed=seed)
    result = memory.recall(hebbit.corrupt(letters[list("HEBITS")], flip=flip, seed=seed))
    evaluation = hebbit.evaluate(memory, flip=flip, trials=26_000, seed=seed)
    save_picture(result, output)
    if json:
        return say_json({"memory": facts.memory_facts(memory), "evaluation": facts.evaluation_facts(evaluation)})
    facts.say_memory(memory)
    say()
    say_sheet(recall_tiles(result, len(result)), len(result))
    facts.say_evaluation(evaluation)
    say("\nNext, your own pictures: hebbit store FOLDER --levels 2 -o memory.hebbit")
