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
    double threads = round(RL_VALUE(scope->thread_seconds) / RL_VALUE(scope->seconds));

    scope->threads = threads <= G_MAXINT ? (int)fmax(1, threads) : 0;
}

bool rl_scope_has_counts(const RlScope *scope)
{
    bool known = RL_KNOWN(scope->flops);

    for (int level = 0; level < RL_LEVEL_COUNT; level++)
        known |= RL_KNOWN(scope->bytes[level]);
    return known;
}

static void add_counts(RlCount *sums, const RlCount *terms, int count, bool first)
{
    for (int i = 0; i < count; i++) {
        RlCount *sum = &sums[i];

        if (first || !RL_KNOWN(terms[i]))
            *sum = terms[i];
        else if (RL_KNOWN(*sum) && terms[i].value > INT64_MAX - sum->value)
            *sum = (RlCount){.note = "the sum is too large to hold"};
        else if (RL_KNOWN(*sum))
            *sum = (RlCount){sum->origin == terms[i].origin ? sum->origin : RL_ORIGIN_ESTIMATED,
                             sum->value + terms[i].value,
                             hypot(sum->uncertainty, terms[i].uncertainty),
                             sum->note ? sum->note : terms[i].note};
    }
}

static void add_time(RlSeconds *sum, RlSeconds term, bool first)
{
    if (first || !RL_KNOWN(term))
        *sum = term;
    else if (RL_KNOWN(*sum))
        *sum = (RlSeconds){sum->origin == term.origin ? sum->origin : RL_ORIGIN_ESTIMATED,
                           sum->value + term.value, hypot(sum->uncertainty, term.uncertainty),
                           sum->note ? sum->note : term.note};
}

void rl_scope_sum(RlScope *sum, const GPtrArray *parts)
{
    for (guint i = 0; i < parts->len; i++) {
        const RlScope *part = parts->pdata[i];
        bool first = i == 0;

        add_time(&sum->seconds, part->seconds, first);
        add_time(&sum->thread_seconds, part->thread_seconds, first);
        add_time(&sum->system_seconds, part->system_seconds, first);
        add_time(&sum->waiting_seconds, part->waiting_seconds, first);
        add_counts(&sum->calls, &part->calls, 1, first);
        add_counts(&sum->iterations, &part->iterations, 1, first);
        add_counts(&sum->accesses, &part->accesses, 1, first);
        add_counts(&sum->flops, &part->flops, 1, first);
        add_counts(sum->flops_by_precision, part->flops_by_precision, RL_PRECISION_COUNT, first);
        add_counts(sum->flops_by_op, part->flops_by_op, RL_OP_COUNT, first);
        add_counts(sum->bytes, part->bytes, RL_LEVEL_COUNT, first);
        add_counts(sum->written_bytes, part->written_bytes, RL_LEVEL_COUNT, first);
        add_counts(sum->allocated_bytes, part->allocated_bytes, RL_LEVEL_COUNT, first);
        sum->threads = first || sum->threads == part->threads ? part->threads : 0;
    }
}
