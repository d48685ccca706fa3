/* scratch.h: a temporary folder that goes, with all in it, at the end of its scope. */
#pragma once

#include <glib.h>

typedef char Scratch;

Scratch *scratch_new(void);
void scratch_free(Scratch *folder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scratch, scratch_free)

/* Makes the folders on the way. Returns the file's path, interned. With NULL for `text`, only names
 * it. */
const char *scratch_file(const Scratch *folder, const char *name, const char *text);
