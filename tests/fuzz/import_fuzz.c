/* Every importer. What one accepts must make a file that loads. */
#include "measure/import/import.h"
#include "tests/fuzz/fuzzing.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = fuzz_file(data, size);
    const RlImportOptions options = {.decimal = size % 3, .each_launch = size % 2};
    g_autoptr(GError) error = NULL;
    g_autoptr(RlRun) run = NULL;
    g_autoptr(RlMachine) machine = NULL;

    if (!rl_import(path, &options, &run, &machine, &error))
        fuzz_check_refusal(error, path);
    else if (run)
        fuzz_save_run(run);
    else
        fuzz_show_machine(machine);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    return fuzz_mutate_json(data, size, most, seed);
}
