#include "tests/unit/probe/kernel_checks.h"

#include <math.h>
#include <string.h>

#include "tests/unit/testing.h"

void note_access(Ledger *ledger, uint64_t address, size_t bytes, bool writes)
{
    size_t offset = address - (uintptr_t)ledger->memory;

    assert_in_range(offset, 0, ledger->memory_bytes - bytes);
    for (size_t k = 0; k < bytes; k++)
        (writes ? ledger->writes : ledger->reads)[offset + k]++;
}

void for_each_kernel(Target target, bool compute, bool thorough, Check check)
{
    g_autoptr(RlCatalog) catalog = rl_catalog_new(target.features, thorough);
    g_autoptr(RlCode) code = rl_code_new(catalog->code, NULL);
    int checked = 0;

    for (guint i = 0; i < catalog->contests->len; i++) {
        const RlContest *contest = &g_array_index(catalog->contests, RlContest, i);

        for (guint k = 0; contest->is_compute == compute && k < contest->candidates->len; k++) {
            const RlCandidate *candidate = &g_array_index(contest->candidates, RlCandidate, k);

            check(target, contest, candidate, rl_code_function(code, candidate->offset));
            checked++;
        }
    }
    assert_true(checked > 50);
}

void check_flops(Target target, const RlContest *contest G_GNUC_UNUSED,
                 const RlCandidate *candidate, const uint8_t *code)
{
    static uint8_t memory[sizeof(RlOperands) + RL_RESULT_BYTES];
    uint8_t reads[sizeof memory] = {0};
    uint8_t writes[sizeof memory] = {0};
    const RlComputeKernel *kernel = &candidate->compute;
    Ledger ledger = {target.features,  .kernel = kernel,
                     .memory = memory, .memory_bytes = sizeof memory,
                     .reads = reads,   .writes = writes};
    int64_t total = 0;

    target.follow(&ledger, code,
                  (uint64_t[4]){2, (uintptr_t)memory, (uintptr_t)memory + sizeof(RlOperands)});
    for (int op = 0; op < RL_OP_COUNT; op++) {
        total += ledger.flops[op];
        if (kernel->precision != RL_BF16)
            assert_int_equal(ledger.flops[op] > 0, strstr(kernel->name, rl_op_names[op]) != NULL);
    }
    assert_int_equal(total, 2 * candidate->yield);
    if (kernel->adds > 0)
        assert_int_equal(ledger.flops[RL_OP_ADD] * kernel->leading *
                             (kernel->op == RL_OP_FMA ? 2 : 1),
                         ledger.flops[kernel->op] * kernel->adds);
    assert_null(memchr(writes, 1, sizeof(RlOperands)));
}

/* Bytes for each byte of one array, worked out by hand. */
static const struct {
    const char *pattern;
    const char *arrays; /* r: read, w: written, u: both */
    int at_l1, below;
} expected_traffic[] = {
    {"read", "r", 1, 1},     {"write", "w", 1, 2},    {"copy", "wr", 2, 3},
    {"update", "u", 2, 2},   {"triad", "wrr", 3, 4},  {"daxpy", "ur", 3, 3},
    {"write-nt", "w", 1, 1}, {"copy-nt", "wr", 2, 2}, {"triad-nt", "wrr", 3, 3},
};

static bool touches(const RlStreamKernel *kernel, int steps, int offset)
{
    return offset < steps * kernel->step_bytes &&
           offset % kernel->stride_bytes < kernel->width_bits / 8;
}

void check_bytes(Target target, const RlContest *contest, const RlCandidate *candidate,
                 const uint8_t *code)
{
    enum { STEPS = 2, PASSES = 2, LENGTH = 1024 * STEPS + 256 };
    static uint8_t memory[(RL_MOST_STREAMS + 1) * LENGTH];
    uint8_t reads[sizeof memory] = {0};
    uint8_t writes[sizeof memory] = {0};
    uint8_t *streams[RL_MOST_STREAMS];
    const RlStreamKernel *kernel = &candidate->stream;
    Ledger ledger = {target.features, .memory = memory, .memory_bytes = sizeof memory,
                     .reads = reads, .writes = writes};
    size_t row = 0;

    while (strcmp(expected_traffic[row].pattern, kernel->pattern->name) != 0)
        row++;
    for (int i = 0; i < RL_MOST_STREAMS; i++)
        streams[i] = memory + i * LENGTH;
    target.follow(&ledger, code,
                  (uint64_t[4]){(uintptr_t)streams, STEPS, PASSES,
                                (uintptr_t)memory + RL_MOST_STREAMS * LENGTH});

    const char *roles = expected_traffic[row].arrays;
    int arrays = strlen(roles);

    for (int i = 0; i < arrays * kernel->splits; i++) {
        for (int at = 0; at < LENGTH; at += 16) {
            bool touched = touches(kernel, STEPS, at);

            assert_int_equal(reads[i * LENGTH + at],
                             touched && roles[i % arrays] != 'w' ? PASSES : 0);
            assert_int_equal(writes[i * LENGTH + at],
                             touched && roles[i % arrays] != 'r' ? PASSES : 0);
        }
    }
    assert_int_equal(ledger.non_temporal, g_str_has_suffix(kernel->pattern->name, "-nt"));
    /* Below L1, touching a line moves all of it, unless the store goes around the caches. */
    if (contest->level == RL_L1 || ledger.non_temporal)
        assert_int_equal(kernel->stride_bytes, kernel->width_bits / 8);
    assert_in_range(kernel->stride_bytes, 16, MAX(target.line_bytes, kernel->width_bits / 8));
    assert_int_equal(kernel->step_bytes % target.line_bytes, 0);

    int lines = STEPS * PASSES * kernel->splits * kernel->step_bytes / target.line_bytes;

    assert_int_equal(ledger.prefetches[kernel->prefetch_level],
                     kernel->prefetch_bytes ? lines * (arrays - ledger.non_temporal) : 0);
    assert_int_equal(candidate->yield, kernel->splits * kernel->step_bytes *
                                           (contest->level == RL_L1 ? expected_traffic[row].at_l1
                                                                    : expected_traffic[row].below));
}

void check_clock(Target target)
{
    g_autoptr(GByteArray) code = g_byte_array_new();
    int cycles = rl_backend_emit_clock(code);
    Ledger ledger = {target.features};

    target.follow(&ledger, code->data, (uint64_t[4]){3});
    assert_int_equal(ledger.additions, 3 * cycles);
}

void check_stores(Target target G_GNUC_UNUSED, const RlContest *contest G_GNUC_UNUSED,
                  const RlCandidate *candidate, const uint8_t *code)
{
    enum { STEPS = 3, STREAM_BYTES = 4096 };
    static _Alignas(256) char memory[RL_MOST_STREAMS + 1][STREAM_BYTES];
    const RlStreamKernel *kernel = &candidate->stream;
    const RlPattern *pattern = kernel->pattern;
    char *streams[RL_MOST_STREAMS + 1];
    bool fills = pattern->arrays == 1 && !pattern->reads_first;

    for (int i = 0; i <= RL_MOST_STREAMS; i++)
        streams[i] = memset(memory[i], i, STREAM_BYTES);
    ((RlStreamFunction)code)(streams, STEPS, 2, memory[RL_MOST_STREAMS]);
    for (int i = 0; i < pattern->arrays * kernel->splits; i++) {
        int source = i % pattern->arrays ? i : fills ? RL_MOST_STREAMS : i + pattern->arrays - 1;

        for (int at = 15; at < (STEPS + 1) * kernel->step_bytes; at += 16)
            assert_int_equal(memory[i][at], touches(kernel, STEPS, at) ? source : i);
    }
}

double number_at(const uint8_t *bytes, RlPrecision precision, int index)
{
    uint16_t half;
    float single;
    double wide;

    memcpy(&half, bytes + 2 * index, 2);
    memcpy(&single, bytes + 4 * index, 4);
    memcpy(&wide, bytes + 8 * index, 8);
    if (precision == RL_FP16)
        return ldexp((half >> 15 ? -1 : 1) * (1024 + (half & 1023)), (half >> 10 & 31) - 25);
    return precision == RL_FP32 ? single : wide;
}
