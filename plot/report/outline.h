/* outline.h: the table of scopes: regions, functions with their loops nested below them, and
 * functions together with what they call. */
#pragma once

#include "plot/report/digest.h"
#include "plot/report/document.h"

/* Besides the loops that the digest shows, lists up to `most_loops` and those around them. */
void rl_outline_write(RlDocument *document, const RlDigest *digest, guint most_loops);
