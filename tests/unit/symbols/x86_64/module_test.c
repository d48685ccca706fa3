#include <glib/gstdio.h>
#include <sys/auxv.h>

#include "measure/symbols/loops.h"
#include "tests/unit/testing.h"

enum { TEXT = 0x50000, SLOT = 0x40 };

static char *folder;

static void shell(const char *script)
{
    const char *programs = RL_SOURCE_DIR "/tests/programs";
    const char *words[] = {"sh", "-ec", script, "sh", programs, NULL};
    int status;

    assert_true(g_spawn_sync(folder, (char **)words, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL,
                             NULL, &status, NULL));
    assert_int_equal(status, 0);
}

static int build_libraries(void **state)
{
    (void)state;
    folder = g_dir_make_tmp("roofline-XXXXXX", NULL);
    shell("link() { cc -shared -nostartfiles -g -Wl,-Ttext=0x50000 in/symbol_kinds.S \"$@\"; }\n"
          "mkdir in; cp \"$1/symbol_kinds.S\" in\n"
          "link -o full.so; strip full.so -o stripped.so\n"
          "link -o ibt.so -Wl,-z,ibtplt\n"
          "link -o no-id.so -Wl,--build-id=none\n"
          "for name in full no-id; do\n"
          "  objcopy --only-keep-debug $name.so $name.debug\n"
          "  objcopy -S --add-gnu-debuglink=$name.debug $name.so split-$name.so\n"
          "done\n"
          "mkdir stale; cp split-* stale; cp ibt.so stale/full.debug; cp ibt.so stale/no-id.debug");
    return 0;
}

static int remove_libraries(void **state)
{
    (void)state;
    shell("rm -r -- *");
    g_rmdir(folder);
    g_free(folder);
    return 0;
}

static RlModule *open_built(const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    RlModule *module = rl_module_open(path, NULL);

    assert_non_null(module);
    return module;
}

static const RlPiece *piece_in(RlModule *module, int slot)
{
    return rl_module_piece(module, TEXT + slot * SLOT);
}

static const char *name_at(RlModule *module, uint64_t address)
{
    return rl_module_piece(module, address)->function->name;
}

static void functions_go_by_their_public_demangled_names(void **state)
{
    (void)state;
    g_autoptr(RlModule) module = open_built("full.so");

    assert_string_equal(name_at(module, TEXT + 5), "api");
    assert_string_equal(piece_in(module, 1)->function->name, "helper");
    assert_string_equal(piece_in(module, 5)->function->name, "ns::work(double*, int)");
    assert_string_equal(piece_in(module, 8)->function->name, "f");
}

static void cold_and_outlined_parts_belong_to_their_source_function(void **state)
{
    (void)state;
    g_autoptr(RlModule) module = open_built("full.so");

    assert_int_equal(piece_in(module, 4)->kind, RL_PIECE_COLD);
    assert_ptr_equal(piece_in(module, 4)->function, piece_in(module, 0)->function);
    assert_int_equal(piece_in(module, 6)->kind, RL_PIECE_OUTLINED);
    assert_ptr_equal(piece_in(module, 6)->function, piece_in(module, 5)->function);
    assert_ptr_equal(piece_in(module, 7)->function, piece_in(module, 8)->function);
    assert_string_equal(piece_in(module, 9)->function->name, "inlined");
}

static void stripped_code_never_takes_a_neighbours_name(void **state)
{
    (void)state;
    g_autoptr(RlModule) module = open_built("stripped.so");

    assert_string_equal(name_at(module, TEXT + 3 * SLOT), "stripped.so+0x500c0");
    assert_string_equal(name_at(module, TEXT + 2 * SLOT + 3), "bare");
    assert_string_equal(name_at(module, TEXT + SLOT + 1), "stripped.so+0x50040");
    assert_int_equal(piece_in(module, 1)->end, TEXT + SLOT + 2);
    assert_string_equal(name_at(module, TEXT), "api");
}

static void stubs_are_named_after_what_they_call(void **state)
{
    (void)state;
    for (int i = 0; i < 2; i++) {
        g_autoptr(RlModule) module = open_built(i ? "ibt.so" : "stripped.so");
        g_autoptr(GArray) steps = rl_steps_read(module, piece_in(module, 0));

        assert_string_equal(name_at(module, g_array_index(steps, RlStep, 0).target), "puts@plt");
    }
}

static void only_a_matching_debug_file_is_used(void **state)
{
    (void)state;
    for (int i = 0; i < 2; i++) {
        const char *name = i ? "split-full.so" : "split-no-id.so";
        g_autofree char *stale_name = g_build_filename("stale", name, NULL);
        g_autoptr(RlModule) matching = open_built(name);
        g_autoptr(RlModule) stale = open_built(stale_name);

        assert_string_equal(piece_in(matching, 1)->function->name, "helper");
        assert_contains(rl_module_line(matching, TEXT + SLOT).file, "/in/symbol_kinds.S");
        assert_true(g_file_test(rl_module_line(matching, TEXT + SLOT).file, G_FILE_TEST_EXISTS));
        assert_int_equal(rl_module_line(matching, TEXT + SLOT).line, 10);
        assert_contains(piece_in(stale, 1)->function->name, ".so+0x50040");
        assert_null(rl_module_line(stale, TEXT + SLOT).file);
    }
}

static void file_offsets_lead_to_the_same_bytes_as_addresses(void **state)
{
    (void)state;
    g_autoptr(RlModule) module = open_built("full.so");
    g_autofree char *file = NULL;
    size_t size, available;
    uint64_t address;

    assert_true(g_file_get_contents(rl_module_path(module), &file, &size, NULL));
    const char *code = memmem(file, size, rl_module_bytes(module, TEXT, &available), SLOT);
    assert_true(rl_module_address(module, code - file, &address));
    assert_int_equal(address, TEXT);
    assert_false(rl_module_address(module, size - 1, &address));
}

static void static_code_shows_no_loops_that_are_none(void **state)
{
    (void)state;
    g_autoptr(RlModule) module = open_built("full.so");
    g_autoptr(GArray) steps = rl_steps_read(module, piece_in(module, 10));
    g_autoptr(RlLoopForest) forest = rl_loops_find(module, (RlStep *)steps->data, steps->len, 0);
    int inside = 0;

    assert_int_equal(forest->count, 1);
    for (guint i = 0; i < steps->len; i++)
        inside += forest->innermost[i] == 0;
    assert_int_equal(inside, 2);
}

static void the_vdso_is_read_from_memory(void **state)
{
    (void)state;
    const Elf64_Ehdr *image = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    bool found = false;

    if (!image) {
        skip();
        return;
    }
    size_t size = image->e_shoff + image->e_shnum * sizeof(Elf64_Shdr);
    g_autoptr(RlModule) module = rl_module_open_image("[vdso]", image, size, NULL);
    for (uint64_t offset = 0, address; rl_module_address(module, offset, &address); offset++)
        found |= g_str_has_suffix(name_at(module, address), "clock_gettime");
    assert_true(found);
}

static void a_perf_map_names_generated_code(void **state)
{
    (void)state;
    shell("printf '1000 40 old\\n0x2000 0x10 JS:*f a.js:1\\r\\nnoise\\n1000 20 new\\n30' > map");
    g_autofree char *path = g_build_filename(folder, "map", NULL);
    g_autoptr(RlModule) module = rl_module_open_anonymous("[generated]", path);

    assert_string_equal(name_at(module, 0x101f), "new");
    assert_string_equal(name_at(module, 0x2000), "JS:*f a.js:1");
    assert_string_equal(name_at(module, 0x2010), "[generated]");
    assert_ptr_equal(rl_module_piece(module, 0x10)->function,
                     rl_module_piece(module, 0x3000)->function);
    assert_null(rl_module_line(module, 0x1000).file);
}

static void other_files_are_refused(void **state)
{
    (void)state;
    const char *paths[] = {RL_SOURCE_DIR "/dev", RL_SOURCE_DIR, RL_SOURCE_DIR "/missing"};

    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        g_autoptr(GError) error = NULL;

        assert_null(rl_module_open(paths[i], &error));
        assert_contains(error->message, paths[i]);
    }
}

static void damaged_files_still_give_a_piece_for_every_address(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autofree char *path = g_build_filename(folder, "full.so", NULL);
    g_autofree char *sound = NULL;
    size_t size;

    assert_true(g_file_get_contents(path, &sound, &size, NULL));
    for (int round = 0; round < 500; round++) {
        g_autofree char *image = g_memdup2(sound, size);

        /* The file is mostly zeros between its segments, so damage goes beside other bytes. */
        for (int hits = 0; hits < 20;) {
            size_t at = g_rand_int_range(random, 1, size);

            if (sound[at - 1] || sound[at]) {
                image[at] = g_rand_int(random);
                hits++;
            }
        }
        g_autoptr(RlModule) module = rl_module_open_image("damaged", image, size, NULL);
        for (uint64_t address = TEXT; module && address < TEXT + 11 * SLOT; address += SLOT) {
            const RlPiece *piece = rl_module_piece(module, address);
            g_autoptr(GArray) steps = rl_steps_read(module, piece);

            assert_in_range(address, piece->start, piece->end - 1);
            assert_non_null(piece->function->name);
            rl_loop_forest_free(
                rl_loops_find(module, (RlStep *)steps->data, steps->len, RL_LOOPS_WITH_SOURCE));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(functions_go_by_their_public_demangled_names),
        cmocka_unit_test(cold_and_outlined_parts_belong_to_their_source_function),
        cmocka_unit_test(stripped_code_never_takes_a_neighbours_name),
        cmocka_unit_test(stubs_are_named_after_what_they_call),
        cmocka_unit_test(only_a_matching_debug_file_is_used),
        cmocka_unit_test(file_offsets_lead_to_the_same_bytes_as_addresses),
        cmocka_unit_test(static_code_shows_no_loops_that_are_none),
        cmocka_unit_test(the_vdso_is_read_from_memory),
        cmocka_unit_test(a_perf_map_names_generated_code),
        cmocka_unit_test(other_files_are_refused),
        cmocka_unit_test(damaged_files_still_give_a_piece_for_every_address),
    };
    return cmocka_run_group_tests(tests, build_libraries, remove_libraries);
}
