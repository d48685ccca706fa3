#include "model/run_json.h"

#include <string.h>

#include "model/advice.h"
#include "model/figure_json.h"
#include "model/json_text.h"
#include "model/machine_json.h"
#include "model/ranking.h"
#include "model/scope_json.h"

enum { MOST_LOOP_DEPTH = 1000 };

static const char *const scope_list_keys[] = {
    [RL_SCOPE_REGION] = "regions", [RL_SCOPE_FUNCTION] = "functions", [RL_SCOPE_LOOP] = "loops"};

/* Writing */

static void put_texts(GString *out, const char *key, char *const *texts, guint count)
{
    rl_json_put(out, key, "[");
    for (guint i = 0; i < count; i++)
        rl_json_put_text(out, NULL, texts[i]);
    rl_json_close(out, ']');
}

static void put_text_list(GString *out, const char *key, const GPtrArray *list)
{
    rl_json_break_line(out);
    put_texts(out, key, (char *const *)list->pdata, list->len);
}

static void put_machine(GString *out, const RlMachine *machine)
{
    json_auto_t *value = machine ? rl_machine_to_json(machine) : json_null();
    g_autofree char *text = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);

    rl_json_break_line(out);
    rl_json_put(out, "machine", text);
}

static void put_rank(GString *out, const RlRank *rank)
{
    RlScope figures = {
        .seconds = rank->seconds, .waiting_seconds = rank->waiting_seconds, .flops = rank->flops};

    memcpy(figures.bytes, rank->bytes, sizeof figures.bytes);
    rl_json_break_line(out);
    rl_json_put(out, NULL, "{");
    rl_json_put_integer(out, "rank", rank->rank);
    rl_json_put_text(out, "host", rank->host);
    rl_json_put(out, "complete", rank->complete ? "true" : "false");
    rl_figures_put(out, &figures, false);
    rl_json_close(out, '}');
}

static void put_advice(GString *out, RlJudge *judge)
{
    g_autoptr(GPtrArray) hot = rl_ranking_hot(rl_judge_run(judge), RL_RANKING_DEFAULT_LIMIT);
    g_autoptr(GPtrArray) list = rl_advice_for_scopes(judge, hot);

    rl_json_break_line(out);
    rl_json_put(out, "advice", "[");
    for (guint i = 0; i < list->len; i++) {
        const RlAdvice *advice = list->pdata[i];

        rl_json_break_line(out);
        rl_json_put(out, NULL, "{");
        rl_json_put_text(out, "scope", advice->scope->name);
        rl_json_put_text(out, "scope_kind", rl_scope_kind_names[advice->scope->kind]);
        rl_json_put_text(out, "kind", rl_advice_names[advice->kind]);
        rl_json_put_text(out, "evidence", advice->evidence);
        rl_json_put_text(out, "action", advice->action);
        rl_json_put_real(out, "gain_seconds", advice->gain_seconds);
        rl_json_put_real(out, "gain_share", advice->gain_share);
        rl_json_close(out, '}');
    }
    rl_json_close(out, ']');
}

static void put_scopes(GString *out, RlJudge *judge)
{
    const RlRun *run = rl_judge_run(judge);

    rl_json_break_line(out);
    rl_scope_put(out, "program", run->program, judge);
    for (RlScopeKind kind = RL_SCOPE_REGION; kind <= RL_SCOPE_LOOP; kind++) {
        const GPtrArray *scopes = rl_run_scopes(run, kind);

        rl_json_break_line(out);
        rl_json_put(out, scope_list_keys[kind], "[");
        for (guint i = 0; i < scopes->len; i++) {
            rl_json_break_line(out);
            rl_scope_put(out, NULL, scopes->pdata[i], judge);
        }
        rl_json_close(out, ']');
    }
}

bool rl_run_save(const RlRun *run, const char *path, GError **error)
{
    const size_t usual_scope_bytes = 1024;
    g_autoptr(RlJudge) judge = rl_judge_new(run);
    g_autoptr(GString) out =
        g_string_sized_new(usual_scope_bytes * (run->functions->len + run->loops->len));

    rl_json_put(out, NULL, "{");
    rl_json_put_text(out, "format", RL_RUN_FORMAT);
    rl_json_put_integer(out, "version", RL_FORMAT_VERSION);
    rl_json_put_text(out, "written_by", "roofline " RL_VERSION);
    put_texts(out, "command", run->command, g_strv_length(run->command));
    rl_json_put_text(out, "engine", rl_engine_names[run->engine]);
    rl_json_put_integer(out, "nodes", run->nodes);
    rl_json_put_real(out, "exit_status", run->exit_status >= 0 ? (double)run->exit_status : NAN);
    rl_json_put(out, "partial", run->partial ? "true" : "false");
    rl_figure_put_seconds(out, "elapsed", run->elapsed);
    rl_figure_put_count(out, "resident_bytes", run->resident_bytes);
    put_text_list(out, "warnings", run->warnings);
    put_text_list(out, "unmeasured", run->unmeasured);
    put_text_list(out, "notes", run->notes);
    put_advice(out, judge);
    put_machine(out, run->machine);
    rl_json_break_line(out);
    rl_json_put(out, "ranks", "[");
    for (guint i = 0; i < run->ranks->len; i++)
        put_rank(out, &g_array_index(run->ranks, RlRank, i));
    rl_json_close(out, ']');
    put_scopes(out, judge);
    g_string_append(out, "}\n");
    return rl_file_save(path, out->str, out->len, error);
}

/* Reading */

typedef struct {
    RlRun *run;
    GError *error; /* the first; held back, as the file may turn out to be of another format */
} Reader;

static bool read_rank(const RlJsonNode *object, GArray *ranks, GError **error)
{
    const RlJsonNode *complete = rl_json_node_member(object, "complete");
    g_autofree char *host = NULL;
    RlScope figures = {0};
    RlRank rank = {.complete = !complete || complete->type == JSON_TRUE};

    if (!rl_json_node_int(rl_json_node_member(object, "rank"), &rank.rank, error) ||
        !rl_json_node_text(rl_json_node_member(object, "host"), &host, error) ||
        !rl_figures_read(object, &figures, error))
        return false;
    rank.host = g_intern_string(host);
    rank.seconds = figures.seconds;
    rank.waiting_seconds = figures.waiting_seconds;
    rank.flops = figures.flops;
    memcpy(rank.bytes, figures.bytes, sizeof rank.bytes);
    g_array_append_val(ranks, rank);
    return true;
}

static bool take_element(const char *list, const RlJsonNode *element, void *data)
{
    Reader *reader = data;

    for (RlScopeKind kind = RL_SCOPE_REGION; kind <= RL_SCOPE_LOOP; kind++) {
        if (strcmp(list, scope_list_keys[kind]) != 0)
            continue;
        RlScope *scope = reader->error ? NULL : rl_scope_read(element, kind, &reader->error);
        if (scope)
            g_ptr_array_add(rl_run_scopes(reader->run, kind), scope);
        return true;
    }
    if (strcmp(list, "ranks") != 0)
        return false;
    if (!reader->error)
        read_rank(element, reader->run->ranks, &reader->error);
    return true;
}

static bool read_texts(const RlJsonNode *list, GPtrArray *texts, GError **error)
{
    if (!list)
        return true;
    if (!rl_json_node_expect(list, JSON_ARRAY, error))
        return false;
    RL_JSON_EACH (element, list) {
        char *text = NULL;

        if (!rl_json_node_text(element, &text, error)) {
            g_prefix_error(error, "in \"%s\", ", list->key);
            return false;
        }
        g_ptr_array_add(texts, text);
    }
    return true;
}

static bool read_command(const RlJsonNode *list, RlRun *run, GError **error)
{
    GPtrArray *words = g_ptr_array_new();
    bool read = read_texts(list, words, error);

    g_ptr_array_add(words, NULL);
    g_strfreev(run->command);
    run->command = (GStrv)g_ptr_array_free(words, FALSE);
    return read;
}

static bool check_nesting(const GPtrArray *loops, GError **error)
{
    for (guint i = 0; i < loops->len; i++) {
        const RlScope *loop = loops->pdata[i];

        for (int depth = 0; loop->parent >= 0; depth++) {
            if ((guint)loop->parent >= loops->len || depth == MOST_LOOP_DEPTH)
                return rl_fail(error, RL_ERROR_INPUT,
                               "the \"parent\" of loop '%.60s' is no loop that could enclose it",
                               loop->name);
            loop = loops->pdata[loop->parent];
        }
    }
    return true;
}

static bool read_members(const RlJsonNode *root, RlRun *run, GError **error)
{
#define MEMBER(key) rl_json_node_member(root, key)
    int engine = RL_ENGINE_IMPORT;

    for (RlScopeKind kind = RL_SCOPE_REGION; kind <= RL_SCOPE_LOOP; kind++) {
        if (!rl_json_node_expect(MEMBER(scope_list_keys[kind]), JSON_ARRAY, error))
            return false;
    }
    if (!MEMBER("program"))
        return rl_fail(error, RL_ERROR_INPUT, "it has no \"program\"");
    if (!read_command(MEMBER("command"), run, error) ||
        !rl_json_node_name(MEMBER("engine"), rl_engine_names, RL_ENGINE_COUNT, &engine, error) ||
        !rl_json_node_int(MEMBER("nodes"), &run->nodes, error) ||
        !rl_json_node_int(MEMBER("exit_status"), &run->exit_status, error) ||
        !rl_figure_read_seconds(MEMBER("elapsed"), &run->elapsed, error) ||
        !rl_figure_read_count(MEMBER("resident_bytes"), &run->resident_bytes, error) ||
        !read_texts(MEMBER("warnings"), run->warnings, error) ||
        !read_texts(MEMBER("unmeasured"), run->unmeasured, error) ||
        !read_texts(MEMBER("notes"), run->notes, error))
        return false;
    run->engine = engine;
    run->nodes = MAX(1, run->nodes);
    run->partial = MEMBER("partial") && MEMBER("partial")->type == JSON_TRUE;
    run->program = rl_scope_read(MEMBER("program"), RL_SCOPE_PROGRAM, error);
    return run->program && check_nesting(run->loops, error);
#undef MEMBER
}

static bool check_format(const RlJsonNode *root, GError **error)
{
    json_auto_t *header = json_object();

    RL_JSON_EACH (member, root) {
        if (member->text)
            json_object_set_new(header, member->key, rl_json_node_convert(member));
    }
    return rl_json_check_format(header, RL_RUN_FORMAT, error);
}

static bool read_machine(const RlJsonNode *object, RlRun *run, GError **error)
{
    json_auto_t *value = object ? rl_json_node_convert(object) : NULL;

    if (!value || (run->machine = rl_machine_from_json(value, error)))
        return true;
    g_prefix_error(error, "in its \"machine\", ");
    return false;
}

RlRun *rl_run_load(const char *path, GError **error)
{
    g_autoptr(RlRun) run = rl_run_new(RL_ENGINE_IMPORT, NULL);
    g_autoptr(GError) cause = NULL;
    Reader reader = {run, NULL};
    g_autoptr(RlJsonTree) tree = rl_json_stream_read(path, take_element, &reader, &cause);
    g_autoptr(GError) scope_error = reader.error;
    const RlJsonNode *root = tree ? rl_json_tree_root(tree) : NULL;

    if (root && check_format(root, &cause) && !scope_error && read_members(root, run, &cause) &&
        read_machine(rl_json_node_member(root, "machine"), run, &cause))
        return g_steal_pointer(&run);

    const GError *first = cause ? cause : scope_error;
    g_assert(first);
    rl_fail(error, first->code, "cannot load the result '%s': %s%s", path, first->message,
            strstr(first->message, "\n  fix: ")
                ? ""
                : "\n  fix: name an intact run.json or its folder; 'roofline import' reads other "
                  "tools' files");
    return NULL;
}
