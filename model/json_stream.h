/* json_stream.h: reads a JSON file whose long lists need not be in memory at once.
 * A result can hold 50,000 scopes, and Jansson takes ten times as long as YAJL to parse them. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* A value. The nodes of its members follow it in memory. */
typedef struct {
    json_type type;   /* every number is JSON_REAL */
    guint span;       /* nodes, itself included */
    const char *key;  /* "" unless it is in an object */
    const char *text; /* a string's bytes, or a number as it was written; else NULL */
} RlJsonNode;

#define RL_JSON_EACH(member, parent)                                                               \
    for (const RlJsonNode *(member) = (parent) + 1; (member) < (parent) + (parent)->span;          \
         (member) += (member)->span)

/* Is offered each element of each array in the top-level object, with that array's key.
 * An element that it takes, by returning true, is freed and left out of the tree. */
typedef bool (*RlJsonTake)(const char *list, const RlJsonNode *element, void *data);

typedef struct RlJsonTree RlJsonTree;

/* The error gives only the cause; the caller knows the path and the fix. */
RlJsonTree *rl_json_stream_read(const char *path, RlJsonTake take, void *data, GError **error);
const RlJsonNode *rl_json_tree_root(const RlJsonTree *tree);
void rl_json_tree_free(RlJsonTree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RlJsonTree, rl_json_tree_free)

/* NULL if `object` is NULL, or the member is absent or null. */
const RlJsonNode *rl_json_node_member(const RlJsonNode *object, const char *key);
/* A new reference to the same value in Jansson's form. */
json_t *rl_json_node_convert(const RlJsonNode *node);

/* Typed values. A NULL node leaves the destination as it is. Numbers may not be negative. */
bool rl_json_node_count(const RlJsonNode *node, int64_t *value, GError **error);
bool rl_json_node_real(const RlJsonNode *node, double *value, GError **error);
bool rl_json_node_int(const RlJsonNode *node, int *value, GError **error);
bool rl_json_node_text(const RlJsonNode *node, char **text, GError **error);
/* Sets `index` to the position of the node's text among `names`. */
bool rl_json_node_name(const RlJsonNode *node, const char *const *names, int count, int *index,
                       GError **error);
bool rl_json_node_expect(const RlJsonNode *node, json_type type, GError **error);
