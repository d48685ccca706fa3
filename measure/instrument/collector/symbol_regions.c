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
    {"__cxa_begin_catch", RL_HOOK_CATCHER},
    {"setjmp", RL_HOOK_CATCHER},
    {"_setjmp", RL_HOOK_CATCHER},
    {"__sigsetjmp", RL_HOOK_CATCHER},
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
    static const RlHookKind kinds[] = {[RL_ENTRY_WHOLE] = RL_HOOK_FUNCTION,
                                       [RL_ENTRY_PART] = RL_HOOK_PART,
                                       [RL_ENTRY_RESOLVER] = RL_HOOK_RESOLVER};
    RlRegionTable *table = &answer->collection->segment.session->regions;
    g_autoptr(GArray) matches = rl_module_functions_matching(answer->range.file->module, pattern);

    for (guint i = 0; i < matches->len; i++) {
        const RlMatch *match = &g_array_index(matches, RlMatch, i);
        RlHook hook = {match->address - answer->range.bias, .kind = kind};

        if (hook.address < answer->range.start || hook.address >= answer->range.end ||
            (kind != RL_HOOK_FUNCTION && match->kind != RL_ENTRY_WHOLE))
            continue;
        if (kind == RL_HOOK_FUNCTION) {
            g_autofree char *name = g_strndup(match->name, RL_MAX_REGION_NAME_BYTES);

            hook = (RlHook){hook.address, rl_region_name(table, name), kinds[match->kind]};
        }
        if (answer->count == RL_MAX_HOOKS_PER_MAPPING)
            table->overflowed = true;
        else if (kind != RL_HOOK_FUNCTION || hook.name)
            answer->image->hooks[answer->count++] = hook;
    }
    return matches->len > 0;
}

void rl_symbol_regions_answer(RlCollection *collection, const RlLedger *ledger, RlImage *image,
                              uint32_t question)
{
    Answer answer = {collection, image, rl_ledger_last_mapping(ledger)};

    for (size_t i = 0; answer.range.file && i < G_N_ELEMENTS(known_functions); i++) {
        if (collection->region_symbols || known_functions[i].kind != RL_HOOK_CATCHER)
            add_hooks(&answer, known_functions[i].symbol, known_functions[i].kind);
    }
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
