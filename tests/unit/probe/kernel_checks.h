/* kernel_checks.h: what must hold of the kernels of any instruction set. */
#pragma once

#include "probe/catalog.h"

/* What a function would do, by its instructions. */
typedef struct {
    RlFeatures features;           /* it may use no others */
    const RlComputeKernel *kernel; /* its arithmetic must have this precision and width */
    int64_t flops[RL_OP_COUNT];
    int64_t additions; /* of one integer register to another */
    int64_t prefetches[RL_DRAM];
    bool non_temporal;
    /* Where it may read and write numbers, and how often it did. */
    const uint8_t *memory;
    size_t memory_bytes;
    uint8_t *reads, *writes;
} Ledger;

/* Reads a function instruction by instruction, without running it. */
typedef void (*Follow)(Ledger *ledger, const uint8_t *code, const uint64_t arguments[4]);

void note_access(Ledger *ledger, uint64_t address, size_t bytes, bool writes);

typedef struct {
    RlFeatures features;
    int line_bytes;
    Follow follow;
} Target;

typedef void (*Check)(Target target, const RlContest *contest, const RlCandidate *candidate,
                      const uint8_t *code);

void for_each_kernel(Target target, bool compute, bool thorough, Check check);

/* These follow a kernel. */
void check_flops(Target target, const RlContest *contest, const RlCandidate *candidate,
                 const uint8_t *code);
void check_bytes(Target target, const RlContest *contest, const RlCandidate *candidate,
                 const uint8_t *code);
void check_clock(Target target);

/* This runs one. */
void check_stores(Target target, const RlContest *contest, const RlCandidate *candidate,
                  const uint8_t *code);

double number_at(const uint8_t *bytes, RlPrecision precision, int index);
