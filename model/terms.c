#include "model/terms.h"

const char *const rl_precision_names[RL_PRECISION_COUNT] = {"fp64", "fp32", "fp16", "bf16", "fp80"};
const char *const rl_op_names[RL_OP_COUNT] = {"add", "mul", "fma", "div", "sqrt", "other"};
const char *const rl_level_names[RL_LEVEL_COUNT] = {"l1", "l2", "l3", "dram"};

const char *const rl_precision_labels[RL_PRECISION_COUNT] = {"FP64", "FP32", "FP16", "BF16",
                                                             "FP80"};
const char *const rl_level_labels[RL_LEVEL_COUNT] = {"L1", "L2", "L3", "DRAM"};
const char *const rl_level_bytes_labels[RL_LEVEL_COUNT] = {"L1 bytes", "L2 bytes", "L3 bytes",
                                                           "DRAM bytes"};
