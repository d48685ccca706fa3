#include "measure/instrument/collector/symbol_regions.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "measure/symbols/matching.h"

static const struct {
    const char *symbol;
    RlHookKind kind;
} known_functions[] = {
    {"likwid_markerStartRegion", RL_HOOK_BEGIN},
    {"likwid_markerStopRegion", RL_HOOK_END},
    {"PAPI_hl_region_begin", RL_HOOK_BEGIN},
    {"PAPI_hl_region_end", RL_HOOK_END},
    /* Where a region that an exception has left is noticed first. */
    {"__cxa_begin_catch", RL_HOOK_RETURN},
};

typedef struct {
    RlCollection *collection;
    RlImage *image;
    RlCodeRange range;
    uint32_t count;
} Answer;

/* Returns whether the pattern names any function in the mapping. */
static bool add_hooks(Answer *answer, const char *pattern, RlHookKind kind)
{
    RlRegionTable *table = &answer->collection->segment.session->regions;
    g_autoptr(GPtrArray) functions =
        rl_module_functions_matching(answer->range.file->module, pattern);

    for (guint i = 0; i < functions->len; i++) {
        const RlFunction *function = functions->pdata[i];
        RlHook hook = {function->entry - answer->range.bias, .kind = kind};

        if (hook.address < answer->range.start || hook.address >= answer->range.end)
            continue;
        if (kind == RL_HOOK_FUNCTION)
            hook.name = rl_region_name(table, function->name);
        if (answer->count == RL_MAX_HOOKS_PER_MAPPING)
            table->overflowed = true;
        else if (kind != RL_HOOK_FUNCTION || hook.name)
            answer->image->hooks[answer->count++] = hook;
    }
    return functions->len > 0;
}

void rl_symbol_regions_answer(RlCollection *collection, const RlLedger *ledger, RlImage *image,
                              uint32_t question)
{
    Answer answer = {collection, image, rl_ledger_last_mapping(ledger)};

    for (size_t i = 0; answer.range.file && i < G_N_ELEMENTS(known_functions); i++)
        add_hooks(&answer, known_functions[i].symbol, known_functions[i].kind);
    for (char **pattern = collection->region_symbols; answer.range.file && pattern && *pattern;
         pattern++) {
        if (add_hooks(&answer, *pattern, RL_HOOK_FUNCTION))
            g_hash_table_add(collection->matched_symbols, *pattern);
    }
    image->hook_count = answer.count;
    image->hooks_answered = question;
    syscall(SYS_futex, &image->hooks_answered, FUTEX_WAKE, 1);
}

void rl_symbol_regions_report(const RlCollection *collection, RlRun *run)
{
    for (char **pattern = collection->region_symbols; pattern && *pattern; pattern++) {
        if (!g_hash_table_contains(collection->matched_symbols, *pattern))
            rl_run_say(
                run->warnings,
                "--region '%s' matches no function in the code that ran\n"
                "  fix: take a name from the result's functions; one that was inlined has no calls",
                *pattern);
    }
}
