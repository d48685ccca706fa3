#include "measure/import/import.h"

#include <glib/gstdio.h>
#include <string.h>

#include "tests/unit/testing.h"

/* The end-to-end tests check the figures. This runs under the sanitizers. */
static bool imports(const char *text, size_t length)
{
    g_autofree char *path = NULL;
    g_autoptr(RlRun) run = NULL;
    g_autoptr(RlMachine) machine = NULL;
    g_autoptr(GError) error = NULL;

    g_close(g_file_open_tmp("import-XXXXXX", &path, NULL), NULL);
    g_file_set_contents_full(path, text, (gssize)length, G_FILE_SET_CONTENTS_NONE, 0600, NULL);
    bool imported = rl_import(path, &(RlImportOptions){0}, &run, &machine, &error);
    g_unlink(path);
    if (imported)
        assert_true(machine ? !run : run->program != NULL);
    else
        assert_contains(error->message, "\n  fix: ");
    return imported;
}

static void a_file_that_is_cut_or_has_a_byte_changed_is_read_or_refused_with_a_fix(void **state)
{
    (void)state;
    static const char *const names[] = {"points.csv", "likwid.csv", "likwid-metrics.txt",
                                        "perf.txt",   "perf.csv",   "sde.txt",
                                        "ncu.csv",    "ert.json"};
    static const char replacements[] = "09.,;|\"\n -e\xff";
    g_autoptr(GRand) random = g_rand_new_with_seed(1);

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *path = g_build_filename(RL_SOURCE_DIR, "tests", "imports", names[i], NULL);
        g_autofree char *text = NULL;
        gsize length;

        assert_true(g_file_get_contents(path, &text, &length, NULL));
        assert_true(imports(text, length));
        for (int trial = 0; trial < 150; trial++) {
            g_autofree char *damaged = g_strdup(text);
            int place = g_rand_int_range(random, 0, (int)length);

            damaged[place] = replacements[g_rand_int_range(random, 0, sizeof replacements - 1)];
            imports(damaged, trial % 3 ? length : (size_t)place);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_that_is_cut_or_has_a_byte_changed_is_read_or_refused_with_a_fix),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
