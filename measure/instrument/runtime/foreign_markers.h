/* foreign_markers.h: a quick look at a file, which spares most a question to the collector. */
#pragma once

#include <stdbool.h>

/* Whether it is LIKWID's or PAPI's library, or has one of them linked in. */
bool rl_file_may_define_markers(const char *path);
