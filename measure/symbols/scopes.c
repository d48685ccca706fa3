#include "measure/symbols/scopes.h"

#include <inttypes.h>

static char *valid_copy(const char *text)
{
    return text ? g_utf8_make_valid(text, -1) : NULL;
}

static RlScope *placed_scope_new(RlScopeKind kind, const char *name, const RlModule *module,
                                 RlSourceLine source, uint64_t address)
{
    RlScope *scope = rl_scope_new(kind, name);

    scope->module = valid_copy(rl_module_path(module));
    scope->file = valid_copy(source.file);
    scope->line = source.line;
    /* Generated code lies elsewhere in each process. */
    scope->address = rl_module_bytes(module, address, &(size_t){0}) ? (int64_t)address : 0;
    return scope;
}

RlScope *rl_function_scope_new(RlModule *module, const RlFunction *function, bool with_source)
{
    RlSourceLine source = with_source ? rl_module_definition(module, function) : (RlSourceLine){0};

    return placed_scope_new(RL_SCOPE_FUNCTION, function->name, module, source, function->entry);
}

RlScope *rl_loop_scope_new(const RlModule *module, const RlFunction *function, const RlLoop *loop)
{
    g_autofree char *file = g_path_get_basename(loop->source.file ?: rl_module_path(module));
    g_autofree char *name =
        loop->source.file
            ? g_strdup_printf("%s (%s:%d)", function->name, file, loop->source.line)
            : g_strdup_printf("%s (%s+0x%" PRIx64 ")", function->name, file, loop->header);
    RlScope *scope = placed_scope_new(RL_SCOPE_LOOP, name, module, loop->source, loop->header);

    scope->function = valid_copy(function->name);
    scope->inlined_from = valid_copy(loop->inlined_from);
    return scope;
}
