/* prefix.h: our own installed files, found from the running program so that a prefix can move. */
#pragma once

/* `relative` is below the prefix, such as "share/roofline/machines". The caller frees the path. */
char *rl_prefix_path(const char *relative);
