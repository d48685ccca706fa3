/* counting.h: the part of counting that copying.c needs. */
#pragma once

#include "measure/isa/instruction.h"

/* Adds the active lanes of an instruction that is about to run, and keeps the usual pair. */
void rl_count_lanes(const RlInstruction *does, uint32_t counter);
