"""What the commands report of the library's values, as JSON and as text."""

from typing import Any

import numpy as np

from hebbit.checks import counted, printable
from hebbit.cli.output import say, say_facts, say_sheet
from hebbit.experiments.evaluation import Evaluation
from hebbit.memories.memory import Memory
from hebbit.memories.recall import Recall
from hebbit.patterns import shape_text
from hebbit.plots.tiles import recall_tiles


def memory_facts(memory: Memory) -> dict[str, Any]:
    recipe, patterns = memory.recipe, memory.patterns
    return {
        "kind": memory.kind,
        "patterns": len(patterns or ()),
        "labels": patterns.labels if patterns else [],
        "shape": memory.shape,
        "neurons": memory.neurons,
        "rule": recipe and recipe.rule,
        "order": memory.order,
        "levels": memory.levels,
        "quantizer": recipe and recipe.quantizer,
        "update": memory.update,
        "bits": memory.bits,
        "stable": memory.stable,
    }


def say_memory(memory: Memory) -> None:
    facts, rule = memory_facts(memory), f"{memory.recipe.rule} rule, " if memory.recipe else ""
    say_facts(
        {
            "Patterns": f"{facts['patterns']:,} of {shape_text(memory.shape)} ({counted(memory.neurons, 'neuron')})",
            "Stable": f"{memory.stable.sum():,} of {facts['patterns']:,}",
            "Weights": f"{rule}order {memory.order}, {counted(memory.levels, 'level')}",
            "Size": counted(memory.bits, "bit"),
            "Update": memory.update,
        }
    )


def recall_facts(result: Recall) -> dict[str, Any]:
    names = "match", "labels", "outcome", "nearest", "distance", "steps", "stop", "converged", "states"
    facts = {name: getattr(result, name) for name in names}
    if result.states.dtype == bool:
        facts["states"] = result.states.astype(np.int8)
    return {"cues": result.cues.labels} | facts


def say_recall(result: Recall, drawn: int) -> None:
    if drawn:
        say_sheet(recall_tiles(result, drawn), len(result))
    for label, sentence in zip(result.cues.labels, result.sentences(), strict=True):
        say(printable(f"{label}: {sentence}"))
    if result.patterns and len(result) > 1:
        say(f"{np.count_nonzero(result.match >= 0):,} of {len(result):,} cues ended at a stored pattern.")


def evaluation_facts(result: Evaluation) -> dict[str, Any]:
    names = "rate", "low", "high", "ceiling", "successes", "trials", "flip", "erase", "per_pattern", "confused_with"
    return {name: getattr(result, name) for name in names} | {"labels": result.patterns.labels}


def say_evaluation(result: Evaluation) -> None:
    labels, unknown = result.patterns.labels, f" and {result.erase:.0%} unknown" if result.erase else ""

    def hard(index: int) -> str:
        rival = result.confused_with[index]
        return f"{labels[index]} {result.per_pattern[index]:.0%}" + (f" (as {labels[rival]})" if rival >= 0 else "")

    say_facts(
        {
            "Cues": f"{result.trials:,} with {100 * result.flip:.3g}% of the bits flipped{unknown}",
            "Exact recall": f"{result.rate:.1%} (95% interval {result.low:.1%} to {result.high:.1%})",
            "Ceiling": f"{result.ceiling:.1%} (nearest neighbour on the same cues)",
            "Hardest": ", ".join(map(hard, result.hardest())) or "none was missed",
        }
    )
