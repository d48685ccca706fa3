#include "tests/unit/probe/scratch.h"

#include <ftw.h>
#include <stdio.h>

#include "tests/unit/testing.h"

Scratch *scratch_new(void)
{
    return g_dir_make_tmp("roofline-test-XXXXXX", NULL);
}

static int remove_entry(const char *path, const struct stat *status G_GNUC_UNUSED,
                        int kind G_GNUC_UNUSED, struct FTW *place G_GNUC_UNUSED)
{
    return remove(path);
}

void scratch_free(Scratch *folder)
{
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    g_free(folder);
}

const char *scratch_file(const Scratch *folder, const char *name, const char *text)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *parent = g_path_get_dirname(path);

    if (text) {
        g_mkdir_with_parents(parent, 0700);
        assert_true(g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    }
    return g_intern_string(path);
}
