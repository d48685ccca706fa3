/* round_machine.h: a made-up machine with round numbers, and scopes to put under it.
 *
 * One thread, FP64, GFLOP/s    add, mul   fma   mul+add   fma+add   div
 *   scalar                         5       10      10        15      1
 *   128 and 256 bits            2 and 4 times that; FP32 vectors twice that again
 * GB/s: L1 200 (read), 300 (triad); L2 100; L3 50; DRAM 10 (read), 16 (triad), 20 (update,
 * triad-nt). Four threads have four times all of it, except DRAM, which gives twice. */
#pragma once

#include "model/run.h"

/* With that machine, and a program of 10 seconds on one thread. */
RlRun *round_run(void);

/* A function of `seconds` on one thread, with no FLOPs and no bytes so far. The run owns it. */
RlScope *round_function(RlRun *run, const char *name, double seconds);
RlScope *round_loop(RlRun *run, const char *function, int line, int parent, double seconds);

void round_add_gflop(RlScope *scope, RlOp op, int width_bits, double gflop);
/* `allocated` is the part of `read` that stores cause. */
void round_set_gb(RlScope *scope, RlLevel level, double read, double written, double allocated);
void round_set_threads(RlScope *scope, double working);
RlSeconds round_clocked(double seconds);
