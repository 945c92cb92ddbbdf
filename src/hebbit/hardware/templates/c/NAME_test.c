{% set NAME = name | upper %}
/* Checks the header against Python's answers and stop reasons. It prints PASS, or FAIL with exit status 1.
 *
 *     cc -std=c99 -O2 {{ name }}_test.c -o {{ name }}_test && ./{{ name }}_test
 */
#include <stdio.h>
#include <string.h>

#include "{{ name }}.h"

/* For each cue: its bytes, the answer's bytes and the stop reason. */
static const uint8_t vectors[] = {
{{ vectors }}
};

/* Answers alone would miss a wrong weight, as the memory mends that too. */
static uint32_t crc32(const uint8_t *bytes, size_t count)
{
    uint32_t crc = 0xffffffffu;
    for (size_t at = 0; at < count; at++) {
        crc ^= bytes[at];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0xedb88320u : 0);
    }
    return ~crc;
}

int main(void)
{
    const size_t size = {{ NAME }}_CUE_BYTES + {{ NAME }}_ANSWER_BYTES + 1;
    const unsigned long count = sizeof vectors / size;
{% for table in tables %}
    if (crc32({{ name }}_codes{{ table.order }}, sizeof {{ name }}_codes{{ table.order }}) != 0x{{ "%08x" % table.checksum }}u) {
        puts("FAIL: the weights of order {{ table.order }} are not as they were exported");
        return 1;
    }
{% endfor %}
    for (unsigned long cue = 0; cue < count; cue++) {
        const uint8_t *vector = vectors + cue * size;
        uint8_t state[{{ NAME }}_STATE_BYTES] = {0};
        memcpy(state, vector, {{ NAME }}_CUE_BYTES);
        const int stop = {{ name }}_recall(state);
        if (stop != vector[size - 1] || memcmp(state, vector + {{ NAME }}_CUE_BYTES, {{ NAME }}_ANSWER_BYTES) != 0) {
            printf("FAIL: cue %lu does not give Python's answer and stop reason\n", cue);
            return 1;
        }
    }
    printf("PASS: %lu cues give Python's answers and stop reasons\n", count);
    return 0;
}
