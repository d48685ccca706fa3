/* figure_json.h: a scope's figures in run.json. Values are plain numbers; the objects "origin",
 * "uncertainty" and "note" beside them qualify each by its path, such as "bytes.dram". */
#pragma once

#include "model/json_stream.h"
#include "model/scope.h"

/* Adds members to the object that is open. With `fixed`, the fields that every scope has are
 * written even when they are null. */
void rl_figures_put(GString *out, const RlScope *scope, bool fixed);
/* Reads the members of `object` that are figures, and skips the others. */
bool rl_figures_read(const RlJsonNode *object, RlScope *scope, GError **error);

/* A figure that stands alone, as {"value": 1, "origin": "counted"}. A NULL node is unknown. */
void rl_figure_put_count(GString *out, const char *key, RlCount count);
void rl_figure_put_seconds(GString *out, const char *key, RlSeconds seconds);
bool rl_figure_read_count(const RlJsonNode *node, RlCount *count, GError **error);
bool rl_figure_read_seconds(const RlJsonNode *node, RlSeconds *seconds, GError **error);
