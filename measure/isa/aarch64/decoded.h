/* decoded.h: describes one AArch64 instruction, with the one data access that it may make.
 * Every word is valid here: one that is not known does nothing, and goes on to the next.
 * Like instruction.h, this allocates nothing and is safe from any thread. */
#pragma once

#include "measure/isa/instruction.h"

/* What the CPU, and not the encoding, decides. */
typedef struct {
    int vector_bytes; /* of SVE; 0 without it */
    int zeroed_bytes; /* by one `dc zva` */
} RlCpuSizes;

/* Those of the calling thread. Reads registers, and makes no system call. */
RlCpuSizes rl_cpu_sizes(void);

/* "The address" is base + index x scale + displacement, of the registers BEFORE any write-back.
 * Active lanes are those of the RlInstruction: its `mask_register` is the governing predicate, and
 * its `lane_bytes` the size of an element in the register. */
typedef enum {
    RL_ACCESS_NONE,
    RL_ACCESS_PLAIN,  /* `bytes` at the address */
    RL_ACCESS_MASKED, /* `bytes` at the address + i x `bytes`, for each active lane i */
    RL_ACCESS_GATHER, /* `bytes` for each active lane; the index is that lane of a Z register.
                         Scatters too. */
} RlAccessKind;

enum { RL_NO_ADDRESS_REGISTER = -1, RL_STACK_POINTER = 31 };

typedef struct {
    RlAccessKind kind;
    bool reads, writes;
    bool aligns_down; /* the address is first rounded down to a multiple of `bytes` */
    uint16_t bytes;
    int8_t base;         /* none for a literal, whose displacement is its address */
    int8_t index;        /* the zero register is none */
    uint8_t index_bytes; /* 4 or 8: how much of the index counts, from its low end */
    bool index_signed;
    uint8_t scale;
    int64_t displacement;
} RlAccess;

void rl_instruction_describe(uint32_t word, uint64_t address, RlCpuSizes sizes,
                             RlInstruction *instruction, RlAccess *access);
