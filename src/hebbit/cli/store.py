from hebbit.cli import options


def store(
    files: options.PatternFiles,
    output: options.MemoryOutput,
    rule: options.Rule = "robust",
    order: options.Order = 1,
    levels: options.Levels = None,
    quantizer: options.Quantizer = None,
    update: options.Update = "greedy",
    seed: options.Seed = 0,
    shape: options.Shape = None,
    size: options.Size = None,
    invert: options.Invert = False,
    json: options.Json = False,
) -> None:
    """Store patterns in a memory file."""
    import hebbit
    from hebbit.cli import facts
    from hebbit.cli.output import check_outputs, say_how_read, say_json

    check_outputs([output], files)
    patterns = hebbit.read(*files, shape=shape, size=size, invert=invert)
    say_how_read(patterns)
    memory = hebbit.store(
        patterns, rule=rule, order=order, levels=levels, quantizer=quantizer, update=update, seed=seed
    )
    memory.save(output)
    if json:
        return say_json(facts.memory_facts(memory))
    facts.say_memory(memory)
