#include "measure/symbols/code_patterns.h"
#include "measure/symbols/loops.h"

/* Code after a call of one of these is not its continuation, and would close loops that are none.
 */
static const char *const never_return[] = {
    "_Unwind_Resume",
    "__assert_fail",
    "__cxa_rethrow",
    "__cxa_throw",
    "__stack_chk_fail",
    "_exit",
    "abort",
    "exit",
    /* A final underscore stands for a family. */
    "_gfortran_os_error_",
    "_gfortran_runtime_error_",
    "_gfortran_stop_",
    "std::__throw_",
};

static bool returns(RlModule *module, uint64_t callee)
{
    const char *name = rl_module_piece(module, callee)->function->name;

    for (size_t i = 0; i < G_N_ELEMENTS(never_return); i++) {
        if (!g_str_has_prefix(name, never_return[i]))
            continue;
        const char *rest = name + strlen(never_return[i]);
        bool names_a_family = g_str_has_suffix(never_return[i], "_");
        if (names_a_family || !*rest || g_str_equal(rest, "@plt"))
            return false;
    }
    return true;
}

GArray *rl_steps_read(RlModule *module, const RlPiece *piece)
{
    GArray *steps = g_array_new(false, false, sizeof(RlStep));
    size_t available;
    const uint8_t *code = rl_module_bytes(module, piece->start, &available);
    size_t size = MIN(available, piece->end - piece->start);
    bool reachable = true; /* from the instruction before */
    RlInstruction is;

    for (size_t at = 0; at < size; at += is.length) {
        if (!rl_instruction_decode(code + at, size - at, piece->start + at, &is)) {
            is.length = 1; /* data among the code */
            continue;
        }
        if (!reachable && rl_code_is_padding(code + at, size - at))
            continue;
        RlStep step = {piece->start + at, is.target, is.length, is.flow};
        if (step.flow == RL_FLOW_CALL && !returns(module, step.target))
            step.flow = RL_FLOW_TRAP;
        g_array_append_val(steps, step);
        reachable = rl_flow_continues(step.flow);
    }
    return steps;
}

int rl_steps_first_from(const RlStep *steps, int count, uint64_t address)
{
    int low = 0, high = count;

    while (low < high) {
        int middle = low + (high - low) / 2;

        if (steps[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int rl_steps_index(const RlStep *steps, int count, uint64_t address)
{
    int index = rl_steps_first_from(steps, count, address);

    return index < count && steps[index].address == address ? index : -1;
}
