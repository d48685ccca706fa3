/* code.h: makes generated functions runnable. Their memory is never writable and executable at
 * once. All functions are appended to one array, and known by their offset in it. */
#pragma once

#include "model/error.h"

typedef struct RlCode RlCode;

/* Pads `code` to where a function may start, and returns that offset. */
guint rl_code_next_function(GByteArray *code);

RlCode *rl_code_new(const GByteArray *code, GError **error);
void rl_code_free(RlCode *code);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RlCode, rl_code_free)

void *rl_code_function(const RlCode *code, guint offset);
