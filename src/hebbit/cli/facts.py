"""What the commands report of the library's values, as JSON and as text."""

from typing import Any

import numpy as np

from hebbit.checks import counted, printable
from hebbit.cli.output import say, say_facts, say_sheet
from hebbit.experiments.tally import Evaluation
from hebbit.memories.memory import Memory
from hebbit.memories.recall import Recall
from hebbit.patterns import REALS, Patterns, shape_text
from hebbit.plots.tiles import recall_tiles


def _recurrent_facts(memory: Memory) -> dict[str, Any]:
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
        "keep": recipe and recipe.keep,
        "update": memory.update,
        "bits": memory.bits,
        "stable": memory.stable,
    }


def _pair_facts(memory: Any) -> dict[str, Any]:
    recipe = memory.recipe
    own = {name: getattr(memory, name) for name in ("kind", "key_shape", "value_shape")}
    how = {name: recipe and getattr(recipe, name) for name in ("rule", "quantizer", "keep")}
    return _recurrent_facts(memory.memory) | own | how


def _listed_facts(memory: Any, stored: Patterns, *names: str) -> dict[str, Any]:
    held = {"patterns": len(stored), "labels": stored.labels, "shape": stored.pattern_shape, "neurons": stored.neurons}
    return {"kind": memory.kind} | held | {name: getattr(memory, name) for name in (*names, "bits", "stable")}


def memory_facts(memory: Any) -> dict[str, Any]:
    if memory.kind == "dense":
        return _listed_facts(memory, memory.patterns, "binary", "temperature", "degree")
    if memory.kind == "linear":
        facts = _listed_facts(memory, memory.keys, "rule", "levels", "quantizer", "rank", "dependent")
        shapes = {"key_shape": memory.keys.pattern_shape, "value_shape": memory.values.pattern_shape or (1,)}
        sizes = np.linalg.norm(memory.crosstalk.reshape(len(memory.keys), -1), axis=1)
        return facts | {"crosstalk": sizes} | ({} if memory.auto_associative else shapes)
    return _recurrent_facts(memory) if memory.kind == "hopfield" else _pair_facts(memory)


def say_memory(memory: Any) -> None:
    facts, lines = memory_facts(memory), {}
    count, neurons = facts["patterns"], counted(facts["neurons"], "neuron")
    if "key_shape" in facts:
        labels = getattr(memory, "pairing", None) and memory.pairing.labels
        values = counted(len(set(labels)), "label") if labels else shape_text(facts["value_shape"])
        lines["Pairs"] = f"{count:,}, from {shape_text(facts['key_shape'])} to {values}"
    else:
        lines["Patterns"] = f"{count:,} of {shape_text(facts['shape'])} ({neurons})"
    lines["Stable"] = f"{facts['stable'].sum():,} of {count:,}"
    if memory.kind == "dense":
        lines["Energy"] = f"{memory.describe_energy()}, on {'binary' if memory.binary else 'real'} values"
    else:
        parts = [
            facts["rule"] and f"{facts['rule']} rule",
            {"bam": "two layers", "linear": "linear"}.get(memory.kind) or f"order {facts['order']}",
            facts["levels"] and counted(facts["levels"], "level"),
            facts.get("keep") and f"{100 * facts['keep']:.3g}% kept",
        ]
        lines["Weights"] = ", ".join(filter(None, parts))
    if memory.kind == "linear":
        lines |= {"Rank": f"{memory.rank:,}", "Crosstalk": f"a length of at most {facts['crosstalk'].max():.2g}"}
    lines["Size"] = counted(memory.bits, "bit")
    say_facts(lines | ({"Update": facts["update"]} if "update" in facts else {}))


def recall_facts(result: Recall) -> dict[str, Any]:
    names = "match", "labels", "outcome", "nearest", "distance", "steps", "stop", "converged", "states"
    facts = {name: getattr(result, name) for name in names}
    facts |= {side: getattr(result, side) for side in ("keys", "values") if hasattr(result, side)}
    facts |= {side: facts[side].astype(np.int8) for side in ("states", "keys", "values") if _is_bool(facts.get(side))}
    return {"cues": result.cues.labels} | facts


def _is_bool(array: Any) -> bool:
    return array is not None and array.dtype == bool


def say_recall(result: Recall, drawn: int) -> None:
    if drawn:
        say_sheet(recall_tiles(result, drawn), len(result))
    for label, sentence in zip(result.cues.labels, result.sentences(), strict=True):
        say(printable(f"{label}: {sentence}"))
    if result.patterns and len(result) > 1 and result.cue_patterns is None:
        noun = "pair" if hasattr(result, "keys") else "pattern"
        say(f"{np.count_nonzero(result.match >= 0):,} of {len(result):,} cues ended at a stored {noun}.")


def evaluation_facts(result: Evaluation) -> dict[str, Any]:
    names = "rate", "low", "high", "ceiling", "successes", "trials", "flip", "erase", "per_pattern", "confused_with"
    faults = {name: getattr(result.damage, name) for name in ("open", "stuck", "flipped", "noise")}
    faults["chip_rates"] = result.chip_rates
    return {name: getattr(result, name) for name in names} | {"labels": result.patterns.labels} | faults


def say_evaluation(result: Evaluation, success: str = "Exact recall") -> None:
    labels, unknown = result.patterns.labels, f" and {result.erase:.0%} unknown" if result.erase else ""

    def hard(index: int) -> str:
        rival = result.confused_with[index]
        return f"{labels[index]} {result.per_pattern[index]:.0%}" + (f" (as {labels[rival]})" if rival >= 0 else "")

    unit, faults = "values" if result.patterns.coding == REALS else "bits", {}
    if rates := result.chip_rates:
        faults["Faults"] = result.damage.describe()
        faults["Chips"] = f"{len(rates):,}, from {min(rates):.1%} to {max(rates):.1%}"
    say_facts(
        {
            "Cues": f"{result.trials:,} with {100 * result.flip:.3g}% of the {unit} flipped{unknown}",
            **faults,
            success: f"{result.rate:.1%} (95% interval {result.low:.1%} to {result.high:.1%})",
            "Ceiling": f"{result.ceiling:.1%} (nearest neighbour on the same cues)",
            "Hardest": ", ".join(map(hard, result.hardest())) or "none was missed",
        }
    )
