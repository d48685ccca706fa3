#include "tests/unit/testing.h"

#include <sys/stat.h>
#include <unistd.h>

#include "model/machine_json.h"
#include "tests/unit/probe/scratch.h"

#define HEAD "{'format': 'roofline-machine', 'version': 1, "
#define ROOF "'bandwidth': [{'level': 'dram', 'gb_per_s': 47}]"

/* Single quotes stand for double ones. */
static RlMachine *load(const char *text, GError **error)
{
    g_autoptr(Scratch) folder = scratch_new();
    g_autofree char *json = g_strdelimit(g_strdup(text), "'", '"');

    return rl_machine_load(scratch_file(folder, "typed.json", json), error);
}

static void a_typed_file_needs_little_and_leaves_the_rest_unknown(void **state G_GNUC_UNUSED)
{
    g_autoptr(RlMachine) machine = load(
        "\xef\xbb\xbf" HEAD "\r\n'later': 1, 'compute': [{'precision': 'FP32', 'isa': 'AVX512', "
        "'op': 'fma', 'threads': 2.0, 'gflops': 145}, {'precision': 'fp64', 'gflops': 1e1}]," ROOF
        "}",
        NULL);
    const RlComputeRoof *roofs = (RlComputeRoof *)machine->compute->data;

    assert_string_equal(machine->name, "typed.json");
    assert_int_equal(roofs[0].precision, RL_FP32);
    assert_string_equal(roofs[0].isa, "avx512");
    assert_int_equal(roofs[0].width_bits, 512);
    assert_int_equal(roofs[0].threads, 2);
    assert_close(roofs[0].gflops, 145, 0);
    assert_int_equal(roofs[1].width_bits, RL_WIDTH_UNKNOWN);
    assert_string_equal(roofs[1].op, "peak");

    json_auto_t *saved = rl_machine_to_json(machine);
    const json_t *bandwidth = json_array_get(json_object_get(saved, "bandwidth"), 0);

    assert_true(json_is_null(json_object_get(saved, "clock_ghz")));
    assert_true(json_is_null(json_object_get(saved, "cores")));
    assert_true(json_is_null(json_object_get(bandwidth, "spread")));
    assert_true(json_is_null(json_object_get(bandwidth, "threads")));
    assert_true(json_is_null(json_object_get(bandwidth, "bytes_per_cycle")));
}

/* The fixture has every field of version 1, and must never change. */
static void a_version_1_file_opens_whole(void **state G_GNUC_UNUSED)
{
    const char *path = RL_SOURCE_DIR "/tests/unit/model/machine_version_1.json";
    json_auto_t *file = json_load_file(path, 0, NULL);
    g_autoptr(RlMachine) machine = rl_machine_load(path, NULL);
    json_auto_t *again = rl_machine_to_json(machine);

    assert_true(json_equal(file, again));
    assert_true(machine->caches[RL_L3].victim);
    assert_int_equal(machine->caches[RL_L3].bytes, 32 << 20);
    assert_close(machine->latency_ns[RL_DRAM], 148, 0);
}

static void each_mistake_is_named_with_the_file_and_a_fix(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][2] = {
        {"", "is empty"},
        {HEAD "'compute': [", "is truncated"},
        {HEAD "'name': 'cut", "is truncated"},
        {HEAD ROOF ",\n}", "line 2"},
        {HEAD ROOF ", " ROOF "}", "duplicate"},
        {"\xff\xfe{", "not UTF-8"},
        {"name,flops\n", "not valid JSON"},
        {"[]", "not an object"},
        {"{}", "no \"format\""},
        {"{'format': 'roofline-run', 'version': 1}", "'roofline-run', not 'roofline-machine'"},
        {"{'format': 'roofline-machine', 'version': 2}", "upgrade"},
        {"{'format': 'roofline-machine'}", "no valid format version"},
        {HEAD "'compute': []}", "no roofs"},
        {HEAD "'compute': {}}", "'compute' must be a list"},
        {HEAD "'compute': [3]}", "compute[0]: it must be an object"},
        {HEAD "'compute': [{'gflops': 1}]}", "'precision' is missing"},
        {HEAD "'compute': [{'precision': 'fp8', 'gflops': 1}]}", "one of \"fp64\""},
        {HEAD "'compute': [{'precision': 'fp64', 'gflops': '1,5'}]}", "not \"1,5\""},
        {HEAD "'compute': [{'precision': 'fp64', 'gflops': 0}]}", "'gflops' must be a number"},
        {HEAD "'compute': [{'precision': 'fp64', 'gflops': 1, 'threads': 1.5}]}", "whole number"},
        {HEAD "'bandwidth': [{'level': 'l1', 'gb_per_s': -4}]}", "not -4"},
        {HEAD ROOF ", 'caches': [{'level': 'dram', 'bytes': 4096}]}", "a cache level"},
        {HEAD ROOF ", 'caches': [{'level': 'l1', 'bytes': 32}]}", "'bytes' must be"},
        {HEAD ROOF ", 'caches': [{'level': 'l1', 'bytes': 4096, 'line_bytes': 48}]}",
         "power of two"},
        {HEAD ROOF ", 'warnings': [1]}", "a list of texts"},
        {HEAD ROOF ", 'theoretical': 'yes'}", "true or false"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;

        assert_null(load(cases[i][0], &error));
        assert_contains(error->message, cases[i][1]);
        assert_contains(error->message, "typed.json");
        assert_contains(error->message, "\n  fix: ");
    }
}

static void what_is_no_readable_file_is_refused(void **state G_GNUC_UNUSED)
{
    g_autoptr(Scratch) folder = scratch_new();
    const char *huge = scratch_file(folder, "huge.json", "{");
    const char *const cases[][2] = {{scratch_file(folder, "absent.json", NULL), "No such file"},
                                    {folder, "Is a directory"},
                                    {huge, "limit of 16 MiB"},
                                    {"/dev/zero", "limit of 16 MiB"}};

    assert_int_equal(truncate(huge, INT64_C(1) << 33), 0);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;

        assert_null(rl_machine_load(cases[i][0], &error));
        assert_contains(error->message, cases[i][1]);
    }
}

static void saving_keeps_a_link_and_the_files_mode(void **state G_GNUC_UNUSED)
{
    g_autoptr(Scratch) folder = scratch_new();
    const char *target = scratch_file(folder, "target", "old");
    const char *link = scratch_file(folder, "link", NULL);
    struct stat status;

    assert_int_equal(symlink(target, link), 0);
    assert_true(rl_file_save(link, "new", 3, NULL));

    g_autoptr(GString) text = rl_file_load(target, 100, NULL);

    assert_string_equal(text->str, "new");
    assert_int_equal(stat(target, &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);
}

static void saving_writes_into_a_pipe(void **state G_GNUC_UNUSED)
{
    int ends[2];
    char text[8] = "";

    assert_int_equal(pipe(ends), 0);

    g_autofree char *path = g_strdup_printf("/dev/fd/%d", ends[1]);

    assert_true(rl_file_save(path, "new", 3, NULL));
    close(ends[1]);
    assert_int_equal(read(ends[0], text, sizeof text), 3);
    close(ends[0]);
    assert_string_equal(text, "new");
}

static void a_failed_save_names_the_file_and_not_a_temporary_one(void **state G_GNUC_UNUSED)
{
    g_autoptr(Scratch) folder = scratch_new();
    g_autoptr(GError) error = NULL;

    assert_false(rl_file_save(scratch_file(folder, "absent/out.json", NULL), "", 0, &error));
    assert_contains(error->message, "absent/out.json': No such file or directory\n  fix: ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_typed_file_needs_little_and_leaves_the_rest_unknown),
        cmocka_unit_test(a_version_1_file_opens_whole),
        cmocka_unit_test(each_mistake_is_named_with_the_file_and_a_fix),
        cmocka_unit_test(what_is_no_readable_file_is_refused),
        cmocka_unit_test(saving_keeps_a_link_and_the_files_mode),
        cmocka_unit_test(saving_writes_into_a_pipe),
        cmocka_unit_test(a_failed_save_names_the_file_and_not_a_temporary_one),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
