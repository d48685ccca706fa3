/* loop_statement.h: where a loop is written. */
#pragma once

#include "measure/symbols/flow_graph.h"
#include "measure/symbols/source.h"

/* Sets the `source` and `inlined_from` of the loop whose copies are `cycles`, an array of int. */
void rl_loop_find_statement(RlLoop *loop, RlModule *module, const RlFlowGraph *graph,
                            const RlPositions *positions, const GArray *cycles);
