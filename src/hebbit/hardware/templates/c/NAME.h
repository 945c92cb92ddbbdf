{% set NAME = name | upper %}
{% set linked = name ~ "_neuron[%s]" if circuit.slots < circuit.neurons else "%s" %}
/* An associative memory in C99, exported by hebbit {{ version }}. It allocates nothing and keeps nothing between calls.
 *
 *     uint8_t state[{{ NAME }}_STATE_BYTES] = { ... };
 *     int stop = {{ name }}_recall(state);
 *
{% if circuit.pair %}
 * The call takes a key of {{ circuit.cue_bits }} bits and leaves its value of {{ circuit.answer_bits }} bits in the same place.
{% else %}
 * The call takes a cue of {{ circuit.cue_bits }} bits and leaves the answer in its place.
{% endif %}
 * Bit i is bit i % 8 of byte i / 8, and 1 is +1. Spare bits are ignored going in, and 0 coming out.
 * Updates are {{ circuit.update }}. A call takes about {{ stack_bytes }} bytes of stack.
 */
#ifndef {{ NAME }}_RECALL_H
#define {{ NAME }}_RECALL_H

#include <stdint.h>

#define {{ NAME }}_CUE_BITS {{ circuit.cue_bits }}
#define {{ NAME }}_CUE_BYTES {{ circuit.cue_bytes }}
#define {{ NAME }}_ANSWER_BITS {{ circuit.answer_bits }}
#define {{ NAME }}_ANSWER_BYTES {{ circuit.answer_bytes }}
#define {{ NAME }}_STATE_BYTES {{ [circuit.cue_bytes, circuit.answer_bytes] | max }}
#define {{ NAME }}_NEURONS {{ circuit.neurons }}
#define {{ NAME }}_SLOTS {{ circuit.slots }} /* the neurons that have connections */
#define {{ NAME }}_STEP_LIMIT {{ "%du" % circuit.step_limit if circuit.step_limit else "(~0u) /* none, as it always settles */" }}

/* Why recall stopped. A cycle ends in the state that it would have at the step limit. */
enum { {{ NAME }}_FIXED_POINT = 0, {{ NAME }}_CYCLE = 1, {{ NAME }}_AT_STEP_LIMIT = 2 };

typedef {{ field_type }} {{ name }}_field;
typedef {{ wide_type }} {{ name }}_wide; /* holds twice a field */

typedef struct {
    {{ name }}_field field[{{ NAME }}_NEURONS];
    int8_t sign[{{ NAME }}_NEURONS]; /* -1, +1, or 0 while unknown */
} {{ name }}_work;

/* Recall starts from this state and its fields, biases included, so only the cue's other bits cost any time. */
static const uint8_t {{ name }}_reference[] = {
{{ reference }}
};
static const {{ start_type }} {{ name }}_reference_field[] = {
{{ reference_fields }}
};
{% if circuit.slots < circuit.neurons %}

/* The neuron in each slot. Weights go by slot. */
static const {{ slot_type }} {{ name }}_neuron[] = {
{{ connected }}
};
{% endif %}
{% for table in tables %}
{% set code = table.code %}

/* The weights of order {{ table.order }}, as codes of {{ code.bits }} bit{{ "s" if code.bits > 1 }} from the low bit up. */
static const uint8_t {{ name }}_codes{{ table.order }}[] = {
{{ table.bytes }}
};

static inline {{ name }}_wide {{ name }}_weight{{ table.order }}(uint32_t index)
{
{% if code.levels %}
    static const {{ name }}_field levels[] = { {{ code.levels | join(", ") }} };
{% endif %}
    const uint32_t at = index * {{ code.bits }};
    const uint8_t *bytes = {{ name }}_codes{{ table.order }} + at / 8;
{% set window = "uint64_t" if table.span > 4 else "uint32_t" %}
    const {{ window }} window = bytes[0]{% for byte in range(1, table.span) %} | ({{ window }})bytes[{{ byte }}] << {{ 8 * byte }}{% endfor %};
    const {{ window }} code = window >> at % 8 & {{ 2 ** code.bits - 1 }}u;
{% if code.levels %}
    return levels[code];
{% else %}
    return (({{ name }}_wide)(code ^ {{ 2 ** (code.bits - 1) }}u) - {{ 2 ** (code.bits - 1) }}) * {{ 2 ** code.shift }} + {{ code.low }};
{% endif %}
}
{% endfor %}

static inline void {{ name }}_add({{ name }}_work *work, uint32_t slot, {{ name }}_wide amount)
{
    {{ name }}_field *field = &work->field[{{ linked % "slot" }}];
    *field = ({{ name }}_field)(*field + amount);
}

/* The state in slot j changes by so much. */
static inline void {{ name }}_spread({{ name }}_work *work, uint32_t j, int change)
{
{% if circuit.matrix is not none and symmetric %}
    /* The pair a < b is at b (b - 1) / 2 + a. */
    uint32_t at = j * (j - 1) / 2;
    for (uint32_t i = 0; i < j; i++)
        {{ name }}_add(work, i, change * {{ name }}_weight1(at + i));
    at += 2 * j;
    for (uint32_t i = j + 1; i < {{ NAME }}_SLOTS; at += i++)
        {{ name }}_add(work, i, change * {{ name }}_weight1(at));
{% elif circuit.matrix is not none %}
    /* The weight from j into i is at j SLOTS + i. */
    for (uint32_t i = 0; i < {{ NAME }}_SLOTS; i++)
        if (i != j) {{ name }}_add(work, i, change * {{ name }}_weight1(j * {{ NAME }}_SLOTS + i));
{% endif %}
{% if circuit.triples is not none and symmetric %}
    /* The triple a < b < c is at c (c - 1) (c - 2) / 6 + b (b - 1) / 2 + a. */
    for (uint32_t k = 1; k < {{ NAME }}_SLOTS; k++) {
        const uint32_t top = k > j ? k : j, middle = k > j ? j : k, base = top * (top - 1) * (top - 2) / 6;
        const int by_k = change * work->sign[{{ linked % "k" }}];
        if (k == j) continue;
        for (uint32_t i = 0; i < k; i++) {
            if (i == j) continue;
            const uint32_t within = i < middle ? middle * (middle - 1) / 2 + i : i * (i - 1) / 2 + middle;
            const {{ name }}_wide weight = {{ name }}_weight2(base + within);
            {{ name }}_add(work, i, by_k * weight);
            {{ name }}_add(work, k, change * work->sign[{{ linked % "i" }}] * weight);
        }
    }
{% elif circuit.triples is not none %}
    /* The weight from the pair a < b into i is at (b (b - 1) / 2 + a) SLOTS + i. */
    for (uint32_t k = 0; k < {{ NAME }}_SLOTS; k++) {
        const uint32_t row = (k > j ? k * (k - 1) / 2 + j : j * (j - 1) / 2 + k) * {{ NAME }}_SLOTS;
        const int by_k = change * work->sign[{{ linked % "k" }}];
        if (k == j) continue;
        for (uint32_t i = 0; i < {{ NAME }}_SLOTS; i++)
            if (i != j && i != k) {{ name }}_add(work, i, by_k * {{ name }}_weight2(row + i));
    }
{% endif %}
}

/* Give neuron n another sign, and keep the fields true. */
static inline void {{ name }}_set({{ name }}_work *work, unsigned n, int sign)
{
    const int change = sign - work->sign[n];
    work->sign[n] = (int8_t)sign;
{% if circuit.slots < circuit.neurons %}
    uint32_t slot = 0;
    for (uint32_t left = {{ NAME }}_SLOTS; left > 1; left -= left / 2)
        slot += {{ name }}_neuron[slot + left / 2] <= n ? left / 2 : 0;
    if ({{ name }}_neuron[slot] == n) {{ name }}_spread(work, slot, change);
{% else %}
    {{ name }}_spread(work, n, change);
{% endif %}
}

/* A neuron whose margin is negative wants to flip. */
static inline {{ name }}_field {{ name }}_margin(const {{ name }}_work *work, unsigned n)
{
    return ({{ name }}_field)(work->sign[n] * work->field[n]);
}

/* From `first` on, the first neuron with the most negative margin, or NEURONS if none is negative. */
static inline unsigned {{ name }}_worst(const {{ name }}_work *work, unsigned first)
{
    {{ name }}_field least = 0;
    for (unsigned n = first; n < {{ NAME }}_NEURONS; n++) {
        const {{ name }}_field margin = {{ name }}_margin(work, n);
        least = margin < least ? margin : least;
    }
    if (least == 0) return {{ NAME }}_NEURONS;
    while ({{ name }}_margin(work, first) != least) first++;
    return first;
}
{% if circuit.pair %}

/* Set the value's bits, the surest first, and then settle them while the key is held. */
static inline void {{ name }}_complete({{ name }}_work *work)
{
    for (unsigned count = 0; count < {{ NAME }}_ANSWER_BITS; count++) {
        unsigned surest = {{ NAME }}_CUE_BITS;
        {{ name }}_wide most = -1;
        for (unsigned n = {{ NAME }}_CUE_BITS; n < {{ NAME }}_NEURONS; n++) {
            const {{ name }}_wide size = work->field[n] < 0 ? -work->field[n] : work->field[n];
            if (work->sign[n] == 0 && size > most) {
                most = size;
                surest = n;
            }
        }
        {{ name }}_set(work, surest, work->field[surest] > 0 ? 1 : -1);
    }
    for (unsigned count = 0; count < 4u * {{ NAME }}_NEURONS; count++) {
        const unsigned worst = {{ name }}_worst(work, {{ NAME }}_CUE_BITS);
        if (worst == {{ NAME }}_NEURONS) break;
        {{ name }}_set(work, worst, -work->sign[worst]);
    }
}
{% endif %}

static inline int {{ name }}_settle({{ name }}_work *work)
{
    unsigned limit = {{ NAME }}_STEP_LIMIT;
    int stop = {{ NAME }}_AT_STEP_LIMIT;
{% if can_cycle %}
    /* A cycle shows when a step undoes the last, or the state returns to a landmark that moves on at steps
     * 0, 1, 2, 4, ... Bit 0 of `past` is the state before this step, bit 1 the one before that, bit 2 the landmark. */
    uint8_t past[{{ NAME }}_NEURONS] = {0};
    unsigned landmark = 0;
{% endif %}
    for (unsigned steps = 0;; steps++) {
        const unsigned worst = {{ name }}_worst(work, 0);
        if (worst == {{ NAME }}_NEURONS) return {{ NAME }}_FIXED_POINT;
        if (steps >= limit) return stop;
{% if can_cycle %}
        if ((steps & (steps - 1)) == 0) landmark = steps;
        for (unsigned n = 0; n < {{ NAME }}_NEURONS; n++) {
            const int now = work->sign[n] > 0;
            past[n] = (uint8_t)(now | (past[n] & 1) << 1 | (landmark == steps ? now << 2 : past[n] & 4));
        }
{% endif %}
{% if circuit.update == "greedy" %}
        {{ name }}_set(work, worst, -work->sign[worst]);
{% elif circuit.update == "sequential" %}
        for (unsigned n = 0; n < {{ NAME }}_NEURONS; n++)
            if ({{ name }}_margin(work, n) < 0) {{ name }}_set(work, n, -work->sign[n]);
{% else %}
        /* Bit 3 marks the flips, as all are chosen before any is made. */
        for (unsigned n = 0; n < {{ NAME }}_NEURONS; n++)
            past[n] = (uint8_t)(past[n] | ({{ name }}_margin(work, n) < 0) << 3);
        for (unsigned n = 0; n < {{ NAME }}_NEURONS; n++)
            if (past[n] & 8) {{ name }}_set(work, n, -work->sign[n]);
{% endif %}
{% if can_cycle %}
        int differs = steps == 0 ? 2 : 0;
        for (unsigned n = 0; n < {{ NAME }}_NEURONS; n++)
            differs |= past[n] ^ (work->sign[n] > 0 ? 6 : 0);
        if (stop != {{ NAME }}_CYCLE && (differs & 6) != 6) {
            const unsigned done = steps + 1, period = differs & 2 ? done - landmark : 2;
            limit = done + (limit - done) % period;
            stop = {{ NAME }}_CYCLE;
        }
{% endif %}
    }
}

/* Recall in place. Returns why it stopped. */
static inline int {{ name }}_recall(uint8_t *state)
{
    {{ name }}_work work;
    for (unsigned n = 0; n < {{ NAME }}_NEURONS; n++) {
        work.field[n] = {{ name }}_reference_field[n];
        work.sign[n] = (int8_t)({{ "n >= %s_CUE_BITS ? 0 : " % NAME if circuit.pair }}({{ name }}_reference[n / 8] >> n % 8 & 1) * 2 - 1);
    }
    for (unsigned n = 0; n < {{ NAME }}_CUE_BITS; n++)
        if ((state[n / 8] ^ {{ name }}_reference[n / 8]) >> n % 8 & 1) {{ name }}_set(&work, n, -work.sign[n]);
{% if circuit.pair %}
    {{ name }}_complete(&work);
{% endif %}
    const int stop = {{ name }}_settle(&work);
    for (unsigned byte = 0; byte < {{ NAME }}_STATE_BYTES; byte++)
        state[byte] = 0;
    for (unsigned n = 0; n < {{ NAME }}_ANSWER_BITS; n++)
        state[n / 8] = (uint8_t)(state[n / 8] | (work.sign[{{ NAME ~ "_CUE_BITS + " if circuit.pair }}n] > 0) << n % 8);
    return stop;
}

#endif
