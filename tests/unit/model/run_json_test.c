#include "model/run_json.h"

#include <glib/gstdio.h>
#include <string.h>
#include <unistd.h>

#include "tests/unit/model/round_machine.h"
#include "tests/unit/testing.h"

#define START "{\"format\": \"roofline-run\", \"version\": 1, "

static char *temporary_file(const char *text)
{
    char *path = NULL;

    g_close(g_file_open_tmp("run-XXXXXX.json", &path, NULL), NULL);
    assert_true(g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    return path;
}

static RlRun *load_text(const char *text, GError **error)
{
    g_autofree char *path = temporary_file(text);
    RlRun *run = rl_run_load(path, error);

    g_unlink(path);
    return run;
}

static char *text_of(const RlRun *run)
{
    g_autofree char *path = temporary_file("");
    char *text = NULL;

    assert_true(rl_run_save(run, path, NULL));
    assert_true(g_file_get_contents(path, &text, NULL, NULL));
    g_unlink(path);
    return text;
}

static const char *random_text(GRand *random)
{
    static const char *const texts[] = {NULL, NULL, "plain", "", "\"\\/<&>\n\t\x01", "行列 😀"};

    return texts[g_rand_int_range(random, 0, G_N_ELEMENTS(texts))];
}

static RlCount random_count(GRand *random)
{
    RlCount count = {g_rand_int_range(random, 0, RL_ORIGIN_COUNT), .note = random_text(random)};

    if (RL_KNOWN(count)) {
        count.value = INT64_MAX >> g_rand_int_range(random, 0, 64);
        count.uncertainty = g_rand_boolean(random) ? 0 : g_rand_double(random) * 1e6;
    }
    return count;
}

static RlSeconds random_seconds(GRand *random)
{
    RlCount like = random_count(random);

    return (RlSeconds){like.origin, (double)like.value / 3e12, like.uncertainty, like.note};
}

#define FOR_EACH_COUNT(ACT)                                                                        \
    ACT(calls)                                                                                     \
    ACT(iterations) ACT(accesses) ACT(flops) for (int i = 0; i < RL_PRECISION_COUNT; i++)          \
    {                                                                                              \
        ACT(flops_by_precision[i])                                                                 \
    }                                                                                              \
    for (int i = 0; i < RL_OP_COUNT; i++) {                                                        \
        ACT(flops_by_op[i])                                                                        \
    }                                                                                              \
    for (int i = 0; i < RL_LEVEL_COUNT; i++) {                                                     \
        ACT(bytes[i]) ACT(written_bytes[i]) ACT(allocated_bytes[i])                                \
    }
#define FOR_EACH_TIME(ACT) ACT(seconds) ACT(thread_seconds) ACT(system_seconds) ACT(waiting_seconds)
#define FOR_EACH_TEXT(ACT) ACT(module) ACT(file) ACT(function) ACT(inlined_from)

static RlScope *random_scope(GRand *random, RlScopeKind kind, bool with_variants)
{
    const char *name = random_text(random);
    RlScope *scope = rl_scope_new(kind, name ? name : "f");

    if (g_rand_boolean(random)) {
        RlEventCount event = {"cycles", random_count(random)};

        rl_scope_start_mix(scope, RL_ORIGIN_COUNTED);
        rl_scope_add_mix(scope, (RlMixEntry){RL_BF16, RL_OP_SQRT, 512, 3, 8});
        rl_scope_add_mix(scope, (RlMixEntry){RL_FP64, RL_OP_ADD, 0, 5, 5});
        scope->events = g_array_new(FALSE, FALSE, sizeof event);
        g_array_append_val(scope->events, event);
    }
#define SET_COUNT(member) scope->member = random_count(random);
#define SET_TIME(member) scope->member = random_seconds(random);
#define SET_TEXT(member) scope->member = g_strdup(random_text(random));
    FOR_EACH_COUNT(SET_COUNT);
    FOR_EACH_TIME(SET_TIME);
    FOR_EACH_TEXT(SET_TEXT);
    scope->line = g_rand_int_range(random, 0, 3);
    scope->threads = g_rand_int_range(random, 0, 9);
    if (with_variants) {
        scope->inclusive = random_scope(random, kind, false);
        scope->self = random_scope(random, kind, false);
    }
    return scope;
}

#define SAME_FIGURE(member)                                                                        \
    assert_true(a->member.origin == b->member.origin && a->member.value == b->member.value &&      \
                a->member.uncertainty == b->member.uncertainty &&                                  \
                (g_strcmp0(a->member.note, b->member.note) == 0 ||                                 \
                 (!a->member.note && !RL_KNOWN(a->member))));
#define SAME_TEXT(member) assert_int_equal(g_strcmp0(a->member, b->member), 0);

static void assert_same_scope(const RlScope *a, const RlScope *b)
{
    FOR_EACH_COUNT(SAME_FIGURE);
    FOR_EACH_TIME(SAME_FIGURE);
    FOR_EACH_TEXT(SAME_TEXT);
    assert_string_equal(a->name, b->name);
    assert_true(a->kind == b->kind && a->line == b->line && a->threads == b->threads &&
                a->parent == b->parent && !a->mix == !b->mix);
    if (a->inclusive) {
        assert_same_scope(a->inclusive, b->inclusive);
        assert_same_scope(a->self, b->self);
    }
}

static RlRun *random_run(GRand *random)
{
    RlRun *run = round_run();
    RlRank rank = {7,
                   "node",
                   false,
                   random_seconds(random),
                   random_seconds(random),
                   random_count(random),
                   {[RL_DRAM] = random_count(random)}};

    rl_scope_free(run->program);
    run->program = random_scope(random, RL_SCOPE_PROGRAM, false);
    for (RlScopeKind kind = RL_SCOPE_REGION; kind <= RL_SCOPE_LOOP; kind++) {
        for (int i = 0; i < 3; i++)
            g_ptr_array_add(rl_run_scopes(run, kind), random_scope(random, kind, i == 0));
    }
    ((RlScope *)run->loops->pdata[1])->parent = 0;
    g_array_append_val(run->ranks, rank);
    run->engine = g_rand_int_range(random, 0, RL_ENGINE_COUNT);
    run->nodes = g_rand_int_range(random, 1, 4);
    run->exit_status = g_rand_int_range(random, -1, 2);
    run->partial = g_rand_boolean(random);
    run->elapsed = random_seconds(random);
    run->resident_bytes = random_count(random);
    rl_run_say(run->warnings, "a\n  fix: b");
    rl_run_say(run->unmeasured, "sudo");
    rl_run_say(run->notes, "note");
    if (g_rand_boolean(random))
        g_clear_pointer(&run->machine, rl_machine_free);
    return run;
}

static void random_runs_come_back_whole_and_are_valid_json_to_another_parser(void **state)
{
    (void)state;
    for (guint32 seed = 1; seed <= 100; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autoptr(RlRun) a = random_run(random);
        g_autofree char *text = text_of(a);
        json_auto_t *parsed = json_loads(text, JSON_REJECT_DUPLICATES, NULL);
        g_autoptr(RlRun) b = load_text(text, NULL);

        assert_non_null(parsed);
        assert_non_null(b);
        assert_same_scope(a->program, b->program);
        for (RlScopeKind kind = RL_SCOPE_REGION; kind <= RL_SCOPE_LOOP; kind++) {
            for (int i = 0; i < 3; i++)
                assert_same_scope(rl_run_scopes(a, kind)->pdata[i],
                                  rl_run_scopes(b, kind)->pdata[i]);
        }
        SAME_FIGURE(elapsed);
        SAME_FIGURE(resident_bytes);

        /* What is left shows in the text. A machine's rates are compared by its own tests. */
        g_clear_pointer(&a->machine, rl_machine_free);
        g_clear_pointer(&b->machine, rl_machine_free);
        g_autofree char *first = text_of(a), *second = text_of(b);
        assert_string_equal(first, second);
    }
}

static void a_minimal_file_loads_with_a_byte_order_mark_and_unknown_fields(void **state)
{
    (void)state;
    g_autoptr(RlRun) run = load_text(
        "\xef\xbb\xbf" START "\"later\": [{\"a\": [1]}], \"engine\": \"counters\", \"program\": "
        "{\"seconds\": 2, \"threads\": null, \"flops\": {\"total\": 2.5e9, \"fp8\": 1}, \"ops\": "
        "null,"
        "\"bytes\": {\"dram\": 9223372036854775807, \"l1\": null}}}\r\n",
        NULL);

    assert_non_null(run);
    assert_int_equal(run->engine, RL_ENGINE_COUNTERS);
    assert_true(run->program->seconds.value == 2);
    assert_int_equal(run->program->flops.value, 2500000000);
    assert_int_equal(run->program->bytes[RL_DRAM].value, INT64_MAX);
    assert_false(RL_KNOWN(run->program->bytes[RL_L1]));
    assert_false(RL_KNOWN(run->program->flops_by_precision[RL_FP64]));
    assert_int_equal(run->exit_status, -1);
}

static void a_damaged_file_gets_its_cause(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "empty"},
        {"{\"format\": ", "cut short"},
        {"name,flops", "not valid JSON"},
        {"[1]", "no \"format\""},
        {"7", "no \"format\""},
        {"{\"format\": \"roofline-machine\", \"version\": 1}", "roofline-machine"},
        {"{\"loops\": [7], \"format\": \"roofline-run\", \"version\": 2}", "newer"},
        {START "\"regions\": []}", "no \"program\""},
        {START "\"program\": {\"seconds\": -1}}", "\"seconds\" must be finite and not negative"},
        {START "\"program\": {\"seconds\": \"1\"}}", "without quotes"},
        {START "\"program\": {\"flops\": 5}}", "\"flops\" must be an object"},
        {START "\"program\": {\"flops\": {\"total\": 9223372036854775808}}}", "2^63"},
        {START "\"program\": {}, \"engine\": \"magic\"}", "'instrument'"},
        {START "\"program\": {}, \"functions\": [{}]}", "a function has no \"name\""},
        {START "\"program\": {}, \"functions\": {}}", "must be an array"},
        {START "\"program\": {}, \"loops\": [{\"name\": \"l\", \"parent\": 0}]}", "enclose"},
        {START "\"program\": {}, \"loops\": [{\"name\": \"l\", \"parent\": 1}]}", "enclose"},
        {START "\"program\": {}, \"machine\": {}}", "in its \"machine\""},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;

        assert_null(load_text(cases[i][0], &error));
        assert_contains(error->message, cases[i][1]);
        assert_contains(error->message, "\n  fix: ");
    }
}

static void a_file_with_a_byte_changed_loads_and_saves_or_is_refused(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    g_autoptr(RlRun) run = random_run(random);
    g_autofree char *text = text_of(run);
    int refused = 0;

    for (int trial = 0; trial < 300; trial++) {
        g_autofree char *damaged = g_strdup(text);
        g_autoptr(GError) error = NULL;

        damaged[g_rand_int_range(random, 0, (int)strlen(text))] =
            "09-{}[]\",x\xff"[g_rand_int_range(random, 0, 11)];
        g_autoptr(RlRun) loaded = load_text(damaged, &error);
        assert_true(!loaded != !error);
        if (loaded)
            g_free(text_of(loaded));
        refused += !loaded;
    }
    assert_in_range(refused, 1, 299);
}

/* Verdicts and advice are worked out anew, and later releases may add fields. */
static void assert_kept(json_t *old, json_t *now, const char *name)
{
    const char *key;
    size_t index;
    json_t *value;

    json_object_foreach(old, key, value)
    {
        if (!g_strv_contains((const char *[]){"verdict", "advice", "written_by", NULL}, key))
            assert_kept(value, json_object_get(now, key), key);
    }
    json_array_foreach(old, index, value) assert_kept(value, json_array_get(now, index), name);
    if (!json_is_object(old) && !json_is_array(old) && !json_equal(old, now))
        fail_msg("'%s' was lost or changed", name);
}

/* The fixture is a measured run, and must never change. */
static void a_version_1_file_opens_whole(void **state)
{
    (void)state;
    const char *path = RL_SOURCE_DIR "/tests/unit/model/run_version_1.json";
    json_auto_t *file = json_load_file(path, 0, NULL);
    g_autoptr(RlRun) run = rl_run_load(path, NULL);
    g_autofree char *text = text_of(run);
    json_auto_t *again = json_loads(text, 0, NULL);

    assert_non_null(file);
    assert_kept(file, again, "");
    assert_int_equal(run->program->flops.value, 200 * 2 << 20);
}

static void a_file_past_a_limit_is_refused(void **state)
{
    (void)state;
    static const struct {
        const char *start, *repeated;
        int times;
        const char *cause;
    } cases[] = {
        {START "\"a\": ", "[", 64, "64 levels"},
        {START "\"a\": \"", "12345678", 600000, "4 MiB"},
        {START "\"a\": {\"b\": [", "1,", 2000001, "2000000 values"},
        {START "\"loops\": [", "1,", 2000001, "2000000 scopes"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GString) text = g_string_new(cases[i].start);
        g_autoptr(GError) error = NULL;

        for (int time = 0; time < cases[i].times; time++)
            g_string_append(text, cases[i].repeated);
        assert_null(load_text(text->str, &error));
        assert_contains(error->message, cases[i].cause);
    }

    g_autofree char *path = temporary_file(START);
    g_autoptr(GError) error = NULL;
    assert_int_equal(truncate(path, 3LL << 30), 0);
    assert_null(rl_run_load(path, &error));
    g_unlink(path);
    assert_contains(error->message, "2 GiB");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_runs_come_back_whole_and_are_valid_json_to_another_parser),
        cmocka_unit_test(a_minimal_file_loads_with_a_byte_order_mark_and_unknown_fields),
        cmocka_unit_test(a_version_1_file_opens_whole),
        cmocka_unit_test(a_file_past_a_limit_is_refused),
        cmocka_unit_test(a_damaged_file_gets_its_cause),
        cmocka_unit_test(a_file_with_a_byte_changed_loads_and_saves_or_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
