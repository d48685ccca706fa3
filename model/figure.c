#include "model/figure.h"

const char *const rl_origin_names[RL_ORIGIN_COUNT] = {
    "unknown", "counted", "hardware", "simulated", "sampled", "estimated", "imported"};
