#include "model/scope.h"

#include <math.h>

const char *const rl_scope_kind_names[] = {"program", "region", "function", "loop"};

RlScope *rl_scope_new(RlScopeKind kind, const char *name)
{
    RlScope *scope = g_new0(RlScope, 1);

    scope->kind = kind;
    scope->name = g_utf8_make_valid(name, -1);
    scope->parent = -1;
    return scope;
}

void rl_scope_free(RlScope *scope)
{
    if (!scope)
        return;
    g_free(scope->name);
    g_free(scope->module);
    g_free(scope->file);
    g_free(scope->function);
    g_free(scope->inlined_from);
    if (scope->mix)
        g_array_unref(scope->mix);
    if (scope->events)
        g_array_unref(scope->events);
    rl_scope_free(scope->inclusive);
    rl_scope_free(scope->self);
    g_free(scope);
}

void rl_scope_start_mix(RlScope *scope, RlOrigin origin)
{
    g_assert(!scope->mix);
    scope->mix = g_array_new(FALSE, FALSE, sizeof(RlMixEntry));
    scope->flops = (RlCount){.origin = origin};
    for (int precision = 0; precision < RL_PRECISION_COUNT; precision++)
        scope->flops_by_precision[precision] = scope->flops;
    for (int op = 0; op < RL_OP_COUNT; op++)
        scope->flops_by_op[op] = scope->flops;
}

void rl_scope_add_mix(RlScope *scope, RlMixEntry entry)
{
    scope->flops.value += entry.flops;
    scope->flops_by_precision[entry.precision].value += entry.flops;
    scope->flops_by_op[entry.op].value += entry.flops;

    for (guint i = 0; i < scope->mix->len; i++) {
        RlMixEntry *known = &g_array_index(scope->mix, RlMixEntry, i);

        if (known->precision == entry.precision && known->op == entry.op &&
            known->width_bits == entry.width_bits) {
            known->flops += entry.flops;
            known->unmasked_flops += entry.unmasked_flops;
            return;
        }
    }
    g_array_append_val(scope->mix, entry);
}

double rl_scope_lane_utilisation(const RlScope *scope)
{
    double active = 0, all = 0;

    for (guint i = 0; scope->mix && i < scope->mix->len; i++) {
        active += g_array_index(scope->mix, RlMixEntry, i).flops;
        all += g_array_index(scope->mix, RlMixEntry, i).unmasked_flops;
    }
    return all > 0 ? active / all : NAN;
}

double rl_scope_trips(const RlScope *loop)
{
    return loop->calls.value > 0 ? RL_VALUE(loop->iterations) / RL_VALUE(loop->calls) : NAN;
}

void rl_scope_derive_threads(RlScope *scope)
{
    if (RL_KNOWN(scope->seconds) && RL_KNOWN(scope->thread_seconds) && scope->seconds.value > 0)
        scope->threads = (int)fmax(1, round(scope->thread_seconds.value / scope->seconds.value));
    else
        scope->threads = 0;
}
