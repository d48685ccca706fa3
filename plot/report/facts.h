/* facts.h: the figures of one scope, each with its origin and uncertainty, or why it is unknown. */
#pragma once

#include "model/verdict.h"
#include "plot/report/document.h"

void rl_facts_write(RlDocument *document, RlJudge *judge, const RlScope *scope);

/* Such as "412 ± 5 ms", or "n/a". The caller frees it. */
char *rl_facts_seconds(RlSeconds seconds);

extern const char *const rl_op_labels[RL_OP_COUNT];
