#include "model/figure_json.h"

#include <stddef.h>
#include <string.h>

#include "model/json_text.h"

/* A count or a time, so that one piece of code handles both. */
typedef struct {
    bool is_time;
    RlOrigin origin;
    int64_t count;
    double seconds, uncertainty;
    const char *note;
} Figure;

typedef struct {
    const char *group; /* the object that holds it, or NULL for the scope itself */
    const char *key, *path;
    size_t offset;
    bool is_time, fixed;
    /* The field whose origin this one has unless the file says otherwise; with the origin goes
     * the note. It comes earlier in the table. NONE for a main figure. */
    int main;
} Field;

enum { NONE = -1, SECONDS = 0, FLOPS = 1 };
enum { BYTES = FLOPS + 1 + RL_PRECISION_COUNT + RL_OP_COUNT };

#define TIME(member, fixed, main)                                                                  \
    {                                                                                              \
        NULL, #member, #member, offsetof(RlScope, member), 1, fixed, main                          \
    }
#define COUNT(member)                                                                              \
    {                                                                                              \
        NULL, #member, #member, offsetof(RlScope, member), 0, false, NONE                          \
    }
#define IN(group, key, member, fixed, main)                                                        \
    {                                                                                              \
        group, key, group "." key, offsetof(RlScope, member), 0, fixed, main                       \
    }
#define PRECISION(key, index) IN("flops", key, flops_by_precision[index], true, FLOPS)
#define OP(key, index) IN("ops", key, flops_by_op[index], true, FLOPS)
#define WRITTEN(key, level) IN("written_bytes", key, written_bytes[level], false, BYTES + (level))
#define ALLOCATED(key, level)                                                                      \
    IN("allocated_bytes", key, allocated_bytes[level], false, BYTES + (level))

static const Field fields[] = {
    [SECONDS] = TIME(seconds, true, NONE),
    [FLOPS] = {"flops", "total", "flops", offsetof(RlScope, flops), 0, true, NONE},
    PRECISION("fp64", RL_FP64),
    PRECISION("fp32", RL_FP32),
    PRECISION("fp16", RL_FP16),
    PRECISION("bf16", RL_BF16),
    PRECISION("fp80", RL_FP80),
    OP("add", RL_OP_ADD),
    OP("mul", RL_OP_MUL),
    OP("fma", RL_OP_FMA),
    OP("div", RL_OP_DIV),
    OP("sqrt", RL_OP_SQRT),
    OP("other", RL_OP_OTHER),
    [BYTES] = IN("bytes", "l1", bytes[RL_L1], true, NONE),
    IN("bytes", "l2", bytes[RL_L2], true, NONE),
    IN("bytes", "l3", bytes[RL_L3], true, NONE),
    IN("bytes", "dram", bytes[RL_DRAM], true, NONE),
    WRITTEN("l1", RL_L1),
    WRITTEN("l2", RL_L2),
    WRITTEN("l3", RL_L3),
    WRITTEN("dram", RL_DRAM),
    ALLOCATED("l1", RL_L1),
    ALLOCATED("l2", RL_L2),
    ALLOCATED("l3", RL_L3),
    ALLOCATED("dram", RL_DRAM),
    TIME(thread_seconds, false, SECONDS),
    TIME(system_seconds, false, SECONDS),
    TIME(waiting_seconds, false, SECONDS),
    {NULL, "accesses", "accesses", offsetof(RlScope, accesses), 0, false, BYTES},
    COUNT(calls),
    COUNT(iterations),
};

enum { FIELD_COUNT = G_N_ELEMENTS(fields) };

static Figure of_count(RlCount count)
{
    return (Figure){false, count.origin, count.value, 0, count.uncertainty, count.note};
}

static Figure of_seconds(RlSeconds time)
{
    return (Figure){true, time.origin, 0, time.value, time.uncertainty, time.note};
}

static RlCount to_count(const Figure *figure)
{
    return (RlCount){figure->origin, figure->count, figure->uncertainty, figure->note};
}

static RlSeconds to_seconds(const Figure *figure)
{
    return (RlSeconds){figure->origin, figure->seconds, figure->uncertainty, figure->note};
}

static const char *inherited_note(const Figure *figures, int index)
{
    int main = fields[index].main;

    return main != NONE && figures[main].origin == figures[index].origin ? figures[main].note
                                                                         : NULL;
}

/* Writing */

static void put_value(GString *out, const char *key, const Figure *figure)
{
    if (!RL_KNOWN(*figure))
        rl_json_put(out, key, "null");
    else if (figure->is_time)
        rl_json_put_real(out, key, figure->seconds);
    else
        rl_json_put_integer(out, key, figure->count);
}

/* Closes the group that is open and opens `group`, unless they are the same. NULL is no group. */
static void enter(GString *out, const char **open, const char *group)
{
    if (*open == group || g_strcmp0(*open, group) == 0)
        return;
    if (*open)
        rl_json_close(out, '}');
    if (group)
        rl_json_put(out, group, "{");
    *open = group;
}

void rl_figures_put(GString *out, const RlScope *scope, bool fixed)
{
    Figure figures[FIELD_COUNT];
    const char *open = NULL;

    for (int i = 0; i < FIELD_COUNT; i++) {
        const void *member = (const char *)scope + fields[i].offset;

        figures[i] = fields[i].is_time ? of_seconds(*(const RlSeconds *)member)
                                       : of_count(*(const RlCount *)member);
        if (RL_KNOWN(figures[i]) || (fixed && fields[i].fixed)) {
            enter(out, &open, fields[i].group);
            put_value(out, fields[i].key, &figures[i]);
        }
    }
    for (int i = 0; i < FIELD_COUNT; i++) {
        int main = fields[i].main;

        if (RL_KNOWN(figures[i]) && (main == NONE || figures[main].origin != figures[i].origin)) {
            enter(out, &open, "origin");
            rl_json_put_text(out, fields[i].path, rl_origin_names[figures[i].origin]);
        }
    }
    for (int i = 0; i < FIELD_COUNT; i++) {
        if (RL_KNOWN(figures[i]) && figures[i].uncertainty > 0) {
            enter(out, &open, "uncertainty");
            rl_json_put_real(out, fields[i].path, figures[i].uncertainty);
        }
    }
    for (int i = 0; i < FIELD_COUNT; i++) {
        const char *inherited = inherited_note(figures, i);

        /* An unknown figure that gives no reason has that of its main figure. */
        if (figures[i].note != inherited && (figures[i].note || RL_KNOWN(figures[i])) &&
            g_strcmp0(figures[i].note, inherited) != 0) {
            enter(out, &open, "note");
            rl_json_put_text(out, fields[i].path, figures[i].note);
        }
    }
    enter(out, &open, NULL);
}

static void put_lone(GString *out, const char *key, Figure figure)
{
    rl_json_put(out, key, "{");
    put_value(out, "value", &figure);
    if (RL_KNOWN(figure))
        rl_json_put_text(out, "origin", rl_origin_names[figure.origin]);
    if (figure.uncertainty > 0)
        rl_json_put_real(out, "uncertainty", figure.uncertainty);
    if (figure.note)
        rl_json_put_text(out, "note", figure.note);
    rl_json_close(out, '}');
}

void rl_figure_put_count(GString *out, const char *key, RlCount count)
{
    put_lone(out, key, of_count(count));
}

void rl_figure_put_seconds(GString *out, const char *key, RlSeconds seconds)
{
    put_lone(out, key, of_seconds(seconds));
}

/* Reading */

typedef enum { VALUE, ORIGIN, UNCERTAINTY, NOTE, ASPECT_COUNT } Aspect;

static const char *const aspect_keys[ASPECT_COUNT] = {"value", "origin", "uncertainty", "note"};

static const RlJsonNode *unless_null(const RlJsonNode *node)
{
    return node && node->type != JSON_NULL ? node : NULL;
}

static bool read_note(const RlJsonNode *node, Figure *figure, GError **error)
{
    g_autofree char *text = NULL;

    if (!rl_json_node_text(unless_null(node), &text, error))
        return false;
    figure->note = g_intern_string(text);
    return true;
}

/* `usual` is the origin of a number that names none. */
static bool read_figure(const RlJsonNode *const *aspects, RlOrigin usual, Figure *figure,
                        GError **error)
{
    const RlJsonNode *value = unless_null(aspects[VALUE]);
    int origin = (int)usual - 1;

    if (value) {
        if (!(figure->is_time ? rl_json_node_real(value, &figure->seconds, error)
                              : rl_json_node_count(value, &figure->count, error)) ||
            !rl_json_node_name(unless_null(aspects[ORIGIN]), rl_origin_names + 1,
                               RL_ORIGIN_COUNT - 1, &origin, error) ||
            !rl_json_node_real(unless_null(aspects[UNCERTAINTY]), &figure->uncertainty, error))
            return false;
        figure->origin = origin + 1;
    }
    return !aspects[NOTE] || read_note(aspects[NOTE], figure, error);
}

static bool same(const char *a, const char *b)
{
    return a && a[0] == b[0] && strcmp(a, b) == 0;
}

/* Members usually come in the table's order, so each search starts where the last one ended. */
static void index_members(const RlJsonNode *object, Aspect aspect,
                          const RlJsonNode *found[][ASPECT_COUNT], int *next)
{
    RL_JSON_EACH (member, object) {
        for (int tried = 0, i = *next; tried < FIELD_COUNT; tried++, i = (i + 1) % FIELD_COUNT) {
            if (aspect == VALUE
                    ? same(fields[i].key, member->key) && same(fields[i].group, object->key)
                    : same(fields[i].path, member->key)) {
                found[i][aspect] = member;
                *next = (i + 1) % FIELD_COUNT;
                break;
            }
        }
    }
}

static bool index_figures(const RlJsonNode *object, const RlJsonNode *found[][ASPECT_COUNT],
                          GError **error)
{
    int next = 0;

    RL_JSON_EACH (member, object) {
        Aspect aspect = NOTE;
        int i = 0;

        while (aspect != VALUE && !same(aspect_keys[aspect], member->key))
            aspect--;
        while (aspect == VALUE && i < FIELD_COUNT &&
               !same(fields[i].group ? fields[i].group : fields[i].key, member->key))
            i++;
        if (i == FIELD_COUNT)
            continue;
        if (aspect == VALUE && !fields[i].group)
            found[i][VALUE] = member;
        else if (rl_json_node_expect(unless_null(member), JSON_OBJECT, error))
            index_members(member, aspect, found, &next);
        else
            return false;
    }
    return true;
}

bool rl_figures_read(const RlJsonNode *object, RlScope *scope, GError **error)
{
    const RlJsonNode *found[FIELD_COUNT][ASPECT_COUNT] = {0};
    Figure figures[FIELD_COUNT];

    if (!index_figures(object, found, error))
        return false;
    for (int i = 0; i < FIELD_COUNT; i++) {
        int main = fields[i].main;
        bool inherits = main != NONE && RL_KNOWN(figures[main]);
        void *member = (char *)scope + fields[i].offset;

        figures[i] = (Figure){.is_time = fields[i].is_time};
        if (!read_figure(found[i], inherits ? figures[main].origin : RL_ORIGIN_IMPORTED,
                         &figures[i], error))
            return false;
        if (!found[i][NOTE])
            figures[i].note = inherited_note(figures, i);
        if (fields[i].is_time)
            *(RlSeconds *)member = to_seconds(&figures[i]);
        else
            *(RlCount *)member = to_count(&figures[i]);
    }
    return true;
}

static bool read_lone(const RlJsonNode *node, Figure *figure, GError **error)
{
    const RlJsonNode *aspects[ASPECT_COUNT];

    for (int aspect = 0; aspect < ASPECT_COUNT; aspect++)
        aspects[aspect] = rl_json_node_member(node, aspect_keys[aspect]);
    return rl_json_node_expect(node, JSON_OBJECT, error) &&
           read_figure(aspects, RL_ORIGIN_IMPORTED, figure, error);
}

bool rl_figure_read_count(const RlJsonNode *node, RlCount *count, GError **error)
{
    Figure figure = {.is_time = false};
    bool read = read_lone(node, &figure, error);

    *count = to_count(&figure);
    return read;
}

bool rl_figure_read_seconds(const RlJsonNode *node, RlSeconds *seconds, GError **error)
{
    Figure figure = {.is_time = true};
    bool read = read_lone(node, &figure, error);

    *seconds = to_seconds(&figure);
    return read;
}
