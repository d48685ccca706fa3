/* run.json, and all that is made from one that loads. */
#include "model/comparison.h"
#include "model/run_json.h"
#include "plot/charts.h"
#include "tests/fuzz/fuzzing.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = fuzz_file(data, size);
    g_autoptr(GError) error = NULL;
    g_autoptr(RlRun) run = rl_run_load(path, &error);

    if (!run) {
        fuzz_check_refusal(error, path);
        return 0;
    }
    fuzz_show_run(run);

    g_autoptr(RlComparison) comparison = rl_comparison_new(run, run);
    rl_chart_free(rl_chart_of_comparison(comparison, NULL));
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    return fuzz_mutate_json(data, size, most, seed);
}
