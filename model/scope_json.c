#include "model/scope_json.h"

#include "model/error.h"
#include "model/figure_json.h"
#include "model/json_text.h"

/* Below this share of the time, a scope without FLOPs is not worth a verdict. */
static const double least_judged_time_share = 0.001;

static void put_if_text(GString *out, const char *key, const char *text)
{
    if (text)
        rl_json_put_text(out, key, text);
}

static void put_if_finite(GString *out, const char *key, double value)
{
    if (isfinite(value))
        rl_json_put_real(out, key, value);
}

static void put_if_true(GString *out, const char *key, bool value)
{
    if (value)
        rl_json_put(out, key, "true");
}

static void put_verdict(GString *out, const RlVerdict *verdict)
{
    rl_json_put(out, "verdict", "{");
    rl_json_put_text(out, "bound", verdict->bound ? rl_bound_names[verdict->bound] : NULL);
    if (verdict->bound == RL_BOUND_MEMORY)
        rl_json_put_text(out, "level", rl_level_names[verdict->level]);
    rl_json_put_real(out, "share", verdict->share);
    rl_json_put_real(out, "gflops", verdict->compute.rate);
    put_if_finite(out, "attainable_gflops", verdict->attainable_gflops);
    put_if_finite(out, "roof_share", verdict->roof_share);
    rl_json_put(out, "intensity", "{");
    for (int level = 0; level < RL_LEVEL_COUNT; level++)
        rl_json_put_real(out, rl_level_names[level], verdict->intensity[level]);
    rl_json_close(out, '}');
    put_if_true(out, "above_roof", verdict->above_roof);
    put_if_true(out, "far_below", verdict->far_below);
    put_if_true(out, "incomplete", verdict->incomplete);
    put_if_text(out, "reason", verdict->reason);
    rl_json_close(out, '}');
}

static void put_mix(GString *out, const GArray *mix)
{
    rl_json_put(out, "mix", "[");
    for (guint i = 0; i < mix->len; i++) {
        const RlMixEntry *entry = &g_array_index(mix, RlMixEntry, i);

        rl_json_put(out, NULL, "{");
        rl_json_put_text(out, "precision", rl_precision_names[entry->precision]);
        rl_json_put_text(out, "op", rl_op_names[entry->op]);
        rl_json_put_integer(out, "width_bits", entry->width_bits);
        rl_json_put_integer(out, "flops", entry->flops);
        if (entry->unmasked_flops != entry->flops)
            rl_json_put_integer(out, "unmasked_flops", entry->unmasked_flops);
        rl_json_close(out, '}');
    }
    rl_json_close(out, ']');
}

static void put_events(GString *out, const GArray *events)
{
    rl_json_put(out, "events", "[");
    for (guint i = 0; i < events->len; i++) {
        const RlEventCount *event = &g_array_index(events, RlEventCount, i);

        rl_json_put(out, NULL, "{");
        rl_json_put_text(out, "name", event->name);
        rl_figure_put_count(out, "count", event->count);
        rl_json_close(out, '}');
    }
    rl_json_close(out, ']');
}

void rl_scope_put(GString *out, const char *key, const RlScope *scope, RlJudge *judge)
{
    rl_json_put(out, key, "{");
    rl_json_put_text(out, "name", scope->name);
    put_if_text(out, "module", scope->module);
    put_if_text(out, "file", scope->file);
    if (scope->line > 0)
        rl_json_put_integer(out, "line", scope->line);
    if (scope->address > 0)
        rl_json_put_integer(out, "address", scope->address);
    put_if_text(out, "function", scope->function);
    put_if_text(out, "inlined_from", scope->inlined_from);
    if (scope->parent >= 0)
        rl_json_put_integer(out, "parent", scope->parent);
    rl_json_put_real(out, "threads", scope->threads > 0 ? (double)scope->threads : NAN);
    rl_figures_put(out, scope, true);
    if (scope->mix)
        put_mix(out, scope->mix);
    put_if_finite(out, "lane_utilisation", rl_scope_lane_utilisation(scope));
    if (scope->events)
        put_events(out, scope->events);

    RlVerdict verdict = rl_judge_scope(judge, scope);
    if (scope->kind <= RL_SCOPE_REGION || scope->flops.value > 0 ||
        verdict.time_share >= least_judged_time_share)
        put_verdict(out, &verdict);
    if (scope->inclusive)
        rl_scope_put(out, "inclusive", scope->inclusive, judge);
    if (scope->self)
        rl_scope_put(out, "self", scope->self, judge);
    rl_json_close(out, '}');
}

static bool read_mix_entry(const RlJsonNode *object, GArray *mix, GError **error)
{
    const RlJsonNode *precision_node = rl_json_node_member(object, "precision");
    const RlJsonNode *op_node = rl_json_node_member(object, "op");
    const RlJsonNode *flops_node = rl_json_node_member(object, "flops");
    RlMixEntry entry = {0};
    int precision = 0, op = 0;

    if (!precision_node || !op_node || !flops_node)
        return rl_fail(error, RL_ERROR_INPUT,
                       "each entry of \"mix\" needs \"precision\", \"op\" and \"flops\"");
    if (!rl_json_node_name(precision_node, rl_precision_names, RL_PRECISION_COUNT, &precision,
                           error) ||
        !rl_json_node_name(op_node, rl_op_names, RL_OP_COUNT, &op, error) ||
        !rl_json_node_int(rl_json_node_member(object, "width_bits"), &entry.width_bits, error) ||
        !rl_json_node_count(flops_node, &entry.flops, error))
        return false;
    entry.precision = precision;
    entry.op = op;
    entry.unmasked_flops = entry.flops;
    if (!rl_json_node_count(rl_json_node_member(object, "unmasked_flops"), &entry.unmasked_flops,
                            error))
        return false;
    g_array_append_val(mix, entry);
    return true;
}

static bool read_event(const RlJsonNode *object, GArray *events, GError **error)
{
    g_autofree char *name = NULL;
    RlEventCount event;

    if (!rl_json_node_text(rl_json_node_member(object, "name"), &name, error) ||
        !rl_figure_read_count(rl_json_node_member(object, "count"), &event.count, error))
        return false;
    if (!name)
        return rl_fail(error, RL_ERROR_INPUT, "each entry of \"events\" needs a \"name\"");
    event.name = g_intern_string(name);
    g_array_append_val(events, event);
    return true;
}

static bool read_list(const RlJsonNode *list, GArray **array, guint element_size,
                      bool (*read_entry)(const RlJsonNode *, GArray *, GError **), GError **error)
{
    if (!list)
        return true;
    if (!rl_json_node_expect(list, JSON_ARRAY, error))
        return false;
    *array = g_array_new(FALSE, FALSE, element_size);
    RL_JSON_EACH (entry, list) {
        if (!read_entry(entry, *array, error))
            return false;
    }
    return true;
}

static bool read_variant(const RlJsonNode *object, RlScopeKind kind, RlScope **variant,
                         GError **error)
{
    return !object || (*variant = rl_scope_read(object, kind, error));
}

static bool read_members(const RlJsonNode *object, RlScope *scope, GError **error)
{
#define MEMBER(key) rl_json_node_member(object, key)
    return rl_json_node_text(MEMBER("module"), &scope->module, error) &&
           rl_json_node_text(MEMBER("file"), &scope->file, error) &&
           rl_json_node_int(MEMBER("line"), &scope->line, error) &&
           rl_json_node_count(MEMBER("address"), &scope->address, error) &&
           rl_json_node_text(MEMBER("function"), &scope->function, error) &&
           rl_json_node_text(MEMBER("inlined_from"), &scope->inlined_from, error) &&
           rl_json_node_int(MEMBER("parent"), &scope->parent, error) &&
           rl_json_node_int(MEMBER("threads"), &scope->threads, error) &&
           rl_figures_read(object, scope, error) &&
           read_list(MEMBER("mix"), &scope->mix, sizeof(RlMixEntry), read_mix_entry, error) &&
           read_list(MEMBER("events"), &scope->events, sizeof(RlEventCount), read_event, error) &&
           read_variant(MEMBER("inclusive"), scope->kind, &scope->inclusive, error) &&
           read_variant(MEMBER("self"), scope->kind, &scope->self, error);
#undef MEMBER
}

RlScope *rl_scope_read(const RlJsonNode *object, RlScopeKind kind, GError **error)
{
    const RlJsonNode *name = rl_json_node_member(object, "name");

    if (!rl_json_node_expect(object, JSON_OBJECT, error) ||
        !rl_json_node_expect(name, JSON_STRING, error))
        return NULL;
    if (!name && kind != RL_SCOPE_PROGRAM) {
        rl_fail(error, RL_ERROR_INPUT, "a %s has no \"name\"", rl_scope_kind_names[kind]);
        return NULL;
    }
    g_autoptr(RlScope) scope = rl_scope_new(kind, name ? name->text : "program");
    if (!read_members(object, scope, error)) {
        g_prefix_error(error, "in %s '%.60s', ", rl_scope_kind_names[kind], scope->name);
        return NULL;
    }
    return g_steal_pointer(&scope);
}
