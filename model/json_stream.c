#include "model/json_stream.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <yajl/yajl_parse.h>

#include "model/error.h"

enum { MAX_DEPTH = 64, LIST_DEPTH = 2, BLOCK_BYTES = 1 << 16 };
enum { MOST_FILE_GIB = 2, MOST_ENTRIES = 2000000, MOST_HELD_VALUES = 2000000 };
/* The parser reads an unfinished text from its start with each new block. */
enum { MOST_TEXT_MIB = 4 };

struct RlJsonTree {
    RlJsonNode *nodes;
    guint count, room;
    GStringChunk *strings;

    /* Only while parsing. */
    guint open[MAX_DEPTH]; /* the containers around the next value */
    int depth;
    size_t taken;         /* entries of lists */
    size_t pending_bytes; /* since the last value */
    const char *key;
    GStringChunk *element_strings;
    RlJsonTake take;
    void *data;
};

static bool in_list(const RlJsonTree *tree)
{
    return tree->depth >= LIST_DEPTH && tree->nodes[0].type == JSON_OBJECT &&
           tree->nodes[tree->open[1]].type == JSON_ARRAY;
}

static const char *keep(RlJsonTree *tree, const void *text, size_t length)
{
    return g_string_chunk_insert_len(in_list(tree) ? tree->element_strings : tree->strings, text,
                                     (gssize)length);
}

static void offer(RlJsonTree *tree, guint first)
{
    if (tree->depth != LIST_DEPTH || !in_list(tree))
        return;
    if (tree->take(tree->nodes[tree->open[1]].key, &tree->nodes[first], tree->data)) {
        tree->count = first;
        tree->taken++;
    }
    for (RlJsonNode *node = &tree->nodes[first]; node < &tree->nodes[tree->count]; node++) {
        node->key = g_string_chunk_insert(tree->strings, node->key);
        node->text = node->text ? g_string_chunk_insert(tree->strings, node->text) : NULL;
    }
    g_string_chunk_clear(tree->element_strings);
}

static guint add(RlJsonTree *tree, json_type type, const char *text)
{
    if (tree->count == tree->room) {
        tree->room = MAX(256, 2 * tree->room);
        tree->nodes = g_renew(RlJsonNode, tree->nodes, tree->room);
    }
    tree->nodes[tree->count] = (RlJsonNode){type, 1, tree->key, text};
    tree->key = "";
    tree->pending_bytes = 0;
    return tree->count++;
}

static int add_leaf(RlJsonTree *tree, json_type type, const char *text)
{
    offer(tree, add(tree, type, text));
    return true;
}

static int open_container(RlJsonTree *tree, json_type type)
{
    if (tree->depth == MAX_DEPTH)
        return false;
    tree->open[tree->depth++] = add(tree, type, NULL);
    return true;
}

static int on_null(void *tree)
{
    return add_leaf(tree, JSON_NULL, NULL);
}

static int on_boolean(void *tree, int value)
{
    return add_leaf(tree, value ? JSON_TRUE : JSON_FALSE, NULL);
}

static int on_number(void *tree, const char *text, size_t length)
{
    return add_leaf(tree, JSON_REAL, keep(tree, text, length));
}

static int on_string(void *tree, const unsigned char *text, size_t length)
{
    return add_leaf(tree, JSON_STRING, keep(tree, text, length));
}

static int on_key(void *data, const unsigned char *text, size_t length)
{
    RlJsonTree *tree = data;

    tree->key = keep(tree, text, length);
    return true;
}

static int on_object(void *tree)
{
    return open_container(tree, JSON_OBJECT);
}

static int on_array(void *tree)
{
    return open_container(tree, JSON_ARRAY);
}

static int on_end(void *data)
{
    RlJsonTree *tree = data;
    guint first = tree->open[--tree->depth];

    tree->nodes[first].span = tree->count - first;
    offer(tree, first);
    return true;
}

static const yajl_callbacks callbacks = {
    .yajl_null = on_null,
    .yajl_boolean = on_boolean,
    .yajl_number = on_number,
    .yajl_string = on_string,
    .yajl_start_map = on_object,
    .yajl_map_key = on_key,
    .yajl_end_map = on_end,
    .yajl_start_array = on_array,
    .yajl_end_array = on_end,
};

static bool check_limits(const RlJsonTree *tree, uint64_t file_bytes, GError **error)
{
    if (file_bytes > (uint64_t)MOST_FILE_GIB << 30)
        return rl_fail(error, RL_ERROR_INPUT, "it is larger than the limit of %d GiB",
                       MOST_FILE_GIB);
    if (tree->taken > MOST_ENTRIES)
        return rl_fail(error, RL_ERROR_INPUT, "it has more than the limit of %d scopes and ranks",
                       MOST_ENTRIES);
    if (tree->count > MOST_HELD_VALUES)
        return rl_fail(error, RL_ERROR_INPUT,
                       "it has more than the limit of %d values in one scope, or outside them",
                       MOST_HELD_VALUES);
    if (tree->pending_bytes > MOST_TEXT_MIB << 20)
        return rl_fail(error, RL_ERROR_INPUT, "it has a text longer than the limit of %d MiB",
                       MOST_TEXT_MIB);
    return true;
}

static bool parse(RlJsonTree *tree, yajl_handle parser, FILE *file, GError **error)
{
    struct stat facts = {0};
    g_autofree unsigned char *block = g_malloc(BLOCK_BYTES);
    yajl_status status = yajl_status_ok;
    size_t offset = 0, length = 0;

    fstat(fileno(file), &facts);
    while (status == yajl_status_ok && (length = fread(block, 1, BLOCK_BYTES, file)) > 0) {
        size_t mark = offset == 0 && length >= 3 && memcmp(block, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;

        tree->pending_bytes += length;
        status = yajl_parse(parser, block + mark, length - mark);
        offset += mark + yajl_get_bytes_consumed(parser);
        if (!check_limits(tree, MAX(offset, (uint64_t)facts.st_size), error))
            return false;
    }
    if (ferror(file))
        return rl_fail(error, RL_ERROR_SYSTEM, "%s", g_strerror(errno));
    if (status == yajl_status_client_canceled)
        return rl_fail(error, RL_ERROR_INPUT, "it nests deeper than %d levels", MAX_DEPTH);
    if (status != yajl_status_ok)
        return rl_fail(error, RL_ERROR_INPUT, "it is not valid JSON near byte %zu", offset);
    if (yajl_complete_parse(parser) != yajl_status_ok)
        return rl_fail(error, RL_ERROR_INPUT, offset ? "it is cut short" : "it is empty");
    return true;
}

RlJsonTree *rl_json_stream_read(const char *path, RlJsonTake take, void *data, GError **error)
{
    FILE *file = fopen(path, "rbe");

    if (!file) {
        rl_fail(error, RL_ERROR_SYSTEM, "%s", g_strerror(errno));
        return NULL;
    }
    g_autoptr(RlJsonTree) tree = g_new(RlJsonTree, 1);
    *tree = (RlJsonTree){.strings = g_string_chunk_new(4096),
                         .element_strings = g_string_chunk_new(4096),
                         .key = "",
                         .take = take,
                         .data = data};
    yajl_handle parser = yajl_alloc(&callbacks, NULL, tree);
    bool parsed = parse(tree, parser, file, error);

    yajl_free(parser);
    fclose(file);
    return parsed ? g_steal_pointer(&tree) : NULL;
}

const RlJsonNode *rl_json_tree_root(const RlJsonTree *tree)
{
    return tree->nodes;
}

void rl_json_tree_free(RlJsonTree *tree)
{
    if (!tree)
        return;
    g_free(tree->nodes);
    g_string_chunk_free(tree->strings);
    g_string_chunk_free(tree->element_strings);
    g_free(tree);
}

const RlJsonNode *rl_json_node_member(const RlJsonNode *object, const char *key)
{
    if (!object)
        return NULL;
    RL_JSON_EACH (member, object) {
        if (member->key[0] == key[0] && strcmp(member->key, key) == 0)
            return member->type == JSON_NULL ? NULL : member;
    }
    return NULL;
}

json_t *rl_json_node_convert(const RlJsonNode *node)
{
    json_t *value = NULL;

    switch (node->type) {
    case JSON_OBJECT:
        value = json_object();
        RL_JSON_EACH (member, node)
            json_object_set_new(value, member->key, rl_json_node_convert(member));
        return value;
    case JSON_ARRAY:
        value = json_array();
        RL_JSON_EACH (member, node)
            json_array_append_new(value, rl_json_node_convert(member));
        return value;
    case JSON_STRING:
        value = json_string(node->text);
        break;
    case JSON_REAL:
        value = json_loads(node->text, JSON_DECODE_ANY, NULL);
        break;
    case JSON_TRUE:
    case JSON_FALSE:
        return json_boolean(node->type == JSON_TRUE);
    default:
        break;
    }
    return value ? value : json_null();
}

static bool refuse(const RlJsonNode *node, const char *expected, GError **error)
{
    g_autofree char *subject = *node->key ? g_strdup_printf("\"%s\"", node->key) : NULL;

    return rl_fail(error, RL_ERROR_INPUT, "%s must be %s%s%.40s", subject ? subject : "each entry",
                   expected, node->text ? ", not " : "", node->text ? node->text : "");
}

bool rl_json_node_expect(const RlJsonNode *node, json_type type, GError **error)
{
    static const char *const words[] = {[JSON_OBJECT] = "an object",
                                        [JSON_ARRAY] = "an array",
                                        [JSON_STRING] = "a string",
                                        [JSON_REAL] = "a number, without quotes"};

    return !node || node->type == type || refuse(node, words[type], error);
}

bool rl_json_node_real(const RlJsonNode *node, double *value, GError **error)
{
    if (!node)
        return true;
    if (!rl_json_node_expect(node, JSON_REAL, error))
        return false;
    *value = strcmp(node->text, "0") == 0 ? 0 : g_ascii_strtod(node->text, NULL);
    return (*value >= 0 && isfinite(*value)) || refuse(node, "finite and not negative", error);
}

bool rl_json_node_count(const RlJsonNode *node, int64_t *value, GError **error)
{
    if (!node)
        return true;
    if (!rl_json_node_expect(node, JSON_REAL, error))
        return false;

    const char *at = node->text;
    int64_t whole = 0;
    while (g_ascii_isdigit(*at) && !__builtin_mul_overflow(whole, 10, &whole) &&
           !__builtin_add_overflow(whole, *at - '0', &whole))
        at++;
    if (*at) {
        /* Scripts write large counts as 2.5e9. */
        double real = g_ascii_strtod(node->text, NULL);

        if (!(real >= 0 && real < 0x1p63))
            return refuse(node, "a count from 0 to 2^63", error);
        whole = llround(real);
    }
    *value = whole;
    return true;
}

bool rl_json_node_int(const RlJsonNode *node, int *value, GError **error)
{
    int64_t wide = *value;

    if (!rl_json_node_count(node, &wide, error))
        return false;
    *value = (int)wide;
    return wide <= G_MAXINT || refuse(node, "below 2^31", error);
}

bool rl_json_node_text(const RlJsonNode *node, char **text, GError **error)
{
    if (!rl_json_node_expect(node, JSON_STRING, error))
        return false;
    if (node) {
        g_free(*text);
        *text = g_utf8_make_valid(node->text, -1);
    }
    return true;
}

bool rl_json_node_name(const RlJsonNode *node, const char *const *names, int count, int *index,
                       GError **error)
{
    if (!node)
        return true;
    if (!rl_json_node_expect(node, JSON_STRING, error))
        return false;
    for (int i = 0; i < count; i++) {
        if (strcmp(node->text, names[i]) == 0) {
            *index = i;
            return true;
        }
    }
    g_autoptr(GString) choices = g_string_new("one of");
    for (int i = 0; i < count; i++)
        g_string_append_printf(choices, " '%s'", names[i]);
    return refuse(node, choices->str, error);
}
