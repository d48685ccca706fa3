/* A program's file: the plan to execute it, then its names, source lines and loops. */
#include <fcntl.h>

#include "measure/instrument/runtime/exec_plan.h"
#include "measure/symbols/matching.h"
#include "measure/symbols/scopes.h"
#include "tests/fuzz/fuzzing.h"

static void plan_exec(const char *path)
{
    char *const argv[] = {"program", "argument", NULL}, *const environment[] = {"LD_A=b", NULL};
    RlExecPlan plan;

    rl_exec_plan(&plan, AT_FDCWD, path, 0, argv, environment, (RlHandover){.previous_slot = -1});
    g_assert((plan.program_file >= 0) == (!plan.error && !plan.notice));
    if (plan.program_file >= 0) {
        g_assert_cmpstr(plan.argv[g_strv_length(plan.argv) - 1], ==, "argument");
        close(plan.program_file);
    }
    rl_exec_plan_free(&plan);
}

static void describe(RlModule *module, uint64_t address)
{
    const RlPiece *piece = rl_module_piece(module, address);
    g_autoptr(GArray) steps = rl_steps_read(module, piece);
    g_autoptr(RlLoopForest) forest =
        rl_loops_find(module, (RlStep *)steps->data, steps->len, RL_LOOPS_WITH_SOURCE);

    rl_module_line(module, address);
    rl_scope_free(rl_function_scope_new(module, piece->function, true));
    for (int i = 0; i < forest->count; i++)
        rl_scope_free(rl_loop_scope_new(module, piece->function, &forest->loops[i]));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = fuzz_file(data, size);
    /* From memory, so that ASan sees a read past its end. */
    g_autoptr(RlModule) module = rl_module_open_image("input", data, size, NULL);

    plan_exec(path);
    if (!module) {
        g_autoptr(RlModule) named_by_map = rl_module_open_anonymous("jit", path);

        describe(named_by_map, 0x1000);
        return 0;
    }
    g_autoptr(GArray) matches = rl_module_functions_matching(module, "*");
    for (guint i = 0; i < matches->len; i++)
        describe(module, g_array_index(matches, RlMatch, i).address);
    const RlPiece *last = NULL;
    for (uint64_t offset = 0, address; offset < size; offset += 256) {
        if (rl_module_address(module, offset, &address) &&
            rl_module_piece(module, address) != last) {
            last = rl_module_piece(module, address);
            describe(module, address);
        }
    }
    return 0;
}
