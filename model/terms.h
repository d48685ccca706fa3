/* terms.h: the words that machines and runs share. Free of GLib: the runtime includes it too. */
#pragma once

typedef enum { RL_FP64, RL_FP32, RL_FP16, RL_BF16, RL_FP80, RL_PRECISION_COUNT } RlPrecision;

typedef enum {
    RL_OP_ADD,
    RL_OP_MUL,
    RL_OP_FMA,
    RL_OP_DIV,
    RL_OP_SQRT,
    RL_OP_OTHER,
    RL_OP_COUNT
} RlOp;

typedef enum { RL_L1, RL_L2, RL_L3, RL_DRAM, RL_LEVEL_COUNT } RlLevel;

/* As they are spelled in files. */
extern const char *const rl_precision_names[RL_PRECISION_COUNT];
extern const char *const rl_op_names[RL_OP_COUNT];
extern const char *const rl_level_names[RL_LEVEL_COUNT];

/* As they are shown to people. */
extern const char *const rl_precision_labels[RL_PRECISION_COUNT];
extern const char *const rl_level_labels[RL_LEVEL_COUNT];
extern const char *const rl_level_bytes_labels[RL_LEVEL_COUNT]; /* "DRAM bytes" */
