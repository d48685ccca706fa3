/* Machine files, and the charts of one that loads. */
#include "model/machine_json.h"
#include "tests/fuzz/fuzzing.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = fuzz_file(data, size);
    g_autoptr(GError) error = NULL;
    g_autoptr(RlMachine) machine = rl_machine_load(path, &error);

    if (machine)
        fuzz_show_machine(machine);
    else
        fuzz_check_refusal(error, path);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    return fuzz_mutate_json(data, size, most, seed);
}
