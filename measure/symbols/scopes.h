/* scopes.h: new scopes for functions and loops, named and placed alike for every engine. They have
 * no figures yet, and a loop's `parent` is left for the caller, who knows its place in the run. */
#pragma once

#include "measure/symbols/loops.h"
#include "model/scope.h"

/* `with_source` reads the debug information for its file and line. */
RlScope *rl_function_scope_new(RlModule *module, const RlFunction *function, bool with_source);
RlScope *rl_loop_scope_new(const RlModule *module, const RlFunction *function, const RlLoop *loop);
