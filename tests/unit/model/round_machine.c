#include "tests/unit/model/round_machine.h"

static void add_compute(RlMachine *machine, int threads)
{
    static const struct {
        const char *op;
        double gflops;
    } ops[] = {{"add", 5}, {"mul", 5}, {"fma", 10}, {"mul+add", 10}, {"fma+add", 15}, {"div", 1}};

    for (int precision = RL_FP64; precision <= RL_FP32; precision++) {
        for (int bits = 0; bits <= 256; bits += 128) {
            int lanes = MAX(1, bits / (precision == RL_FP64 ? 64 : 32));

            for (size_t i = 0; i < G_N_ELEMENTS(ops); i++) {
                RlComputeRoof roof = {precision, "any",   bits,
                                      ops[i].op, threads, ops[i].gflops * lanes * threads,
                                      0.02};

                g_array_append_val(machine->compute, roof);
            }
        }
    }
}

static void add_bandwidth(RlMachine *machine, int threads)
{
    static const RlBandwidthRoof roofs[] = {
        {RL_L1, "read", 1, 200, 0.02, 0, 0},      {RL_L1, "triad", 1, 300, 0.02, 1 / 3.0, 0},
        {RL_L2, "read", 1, 100, 0.02, 0, 0},      {RL_L3, "read", 1, 50, 0.02, 0, 0},
        {RL_DRAM, "read", 1, 10, 0.02, 0, 0},     {RL_DRAM, "triad", 1, 16, 0.02, 0.25, 0.25},
        {RL_DRAM, "update", 1, 20, 0.02, 0.5, 0}, {RL_DRAM, "triad-nt", 1, 20, 0.02, 1 / 3.0, 0},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(roofs); i++) {
        RlBandwidthRoof roof = roofs[i];

        roof.threads = threads;
        roof.gb_per_s *= roof.level == RL_DRAM ? MIN(threads, 2) : threads;
        g_array_append_val(machine->bandwidth, roof);
    }
}

RlSeconds round_clocked(double seconds)
{
    return (RlSeconds){RL_ORIGIN_COUNTED, seconds};
}

static RlScope *new_scope(RlScopeKind kind, const char *name, double seconds)
{
    RlScope *scope = rl_scope_new(kind, name);

    scope->seconds = round_clocked(seconds);
    scope->system_seconds = scope->waiting_seconds = round_clocked(0);
    round_set_threads(scope, 1);
    rl_scope_start_mix(scope, RL_ORIGIN_COUNTED);
    for (int level = 0; level < RL_LEVEL_COUNT; level++)
        round_set_gb(scope, level, 0, 0, 0);
    return scope;
}

RlRun *round_run(void)
{
    RlRun *run = rl_run_new(RL_ENGINE_INSTRUMENT, (char *[]){"./app", NULL});

    run->machine = rl_machine_new();
    run->machine->name = g_strdup("round");
    run->machine->latency_ns[RL_DRAM] = 100;
    run->machine->caches[RL_L3].bytes = 32 << 20;
    for (int threads = 1; threads <= 4; threads *= 4) {
        add_compute(run->machine, threads);
        add_bandwidth(run->machine, threads);
    }
    run->program = new_scope(RL_SCOPE_PROGRAM, "app", 10);
    return run;
}

RlScope *round_function(RlRun *run, const char *name, double seconds)
{
    RlScope *function = new_scope(RL_SCOPE_FUNCTION, name, seconds);

    g_ptr_array_add(run->functions, function);
    return function;
}

RlScope *round_loop(RlRun *run, const char *function, int line, int parent, double seconds)
{
    g_autofree char *name = g_strdup_printf("%s (app.c:%d)", function, line);
    RlScope *loop = new_scope(RL_SCOPE_LOOP, name, seconds);

    loop->function = g_strdup(function);
    loop->file = g_strdup("app.c");
    loop->line = line;
    loop->parent = parent;
    g_ptr_array_add(run->loops, loop);
    return loop;
}

void round_add_gflop(RlScope *scope, RlOp op, int width_bits, double gflop)
{
    int64_t flops = llround(gflop * 1e9);

    rl_scope_add_mix(scope, (RlMixEntry){RL_FP64, op, width_bits, flops, flops});
}

void round_set_gb(RlScope *scope, RlLevel level, double read, double written, double allocated)
{
    RlOrigin origin = level == RL_L1 ? RL_ORIGIN_COUNTED : RL_ORIGIN_SIMULATED;

    scope->bytes[level] = (RlCount){origin, llround((read + written) * 1e9)};
    scope->written_bytes[level] = (RlCount){origin, llround(written * 1e9)};
    scope->allocated_bytes[level] = (RlCount){origin, llround(allocated * 1e9)};
}

void round_set_threads(RlScope *scope, double working)
{
    scope->thread_seconds = round_clocked(scope->seconds.value * working);
    rl_scope_derive_threads(scope);
}
