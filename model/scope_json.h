/* scope_json.h: one scope in run.json. */
#pragma once

#include "model/json_stream.h"
#include "model/verdict.h"

void rl_scope_put(GString *out, const char *key, const RlScope *scope, RlJudge *judge);
RlScope *rl_scope_read(const RlJsonNode *object, RlScopeKind kind, GError **error);
