/* operands.h: the numbers that kernels work on. They lie between 1 and 2 and have busy mantissas,
 * as real data does, and are the same in every run. */
#pragma once

#include "probe/backend.h"

/* Safe from any thread. Those for RL_FP80 are doubles. */
const RlOperands *rl_operands(RlPrecision precision);
