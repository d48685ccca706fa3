/* formula.h: a quantity as a weighted sum of events.
 * Being linear, one formula serves a total, an interval and a set of samples alike. */
#pragma once

#include "model/error.h"
#include "model/scope.h"

/* What passes or fails the self-check as a whole. */
typedef enum {
    RL_QUANTITY_SPLIT_FLOPS,
    RL_QUANTITY_FLOPS, /* of all precisions together; serves where the split cannot be had */
    RL_QUANTITY_L2,
    RL_QUANTITY_L3,
    RL_QUANTITY_DRAM,   /* as the cores see it */
    RL_QUANTITY_UNCORE, /* DRAM bytes at the memory controllers */
    RL_QUANTITY_NAMED,  /* an event that the user asked for; never checked */
    RL_QUANTITY_COUNT = RL_QUANTITY_NAMED
} RlQuantity;

typedef struct {
    const char *name;  /* in machine files */
    const char *label; /* for people */
    bool is_flops;
    RlLevel level;    /* of bytes */
    double tolerance; /* of the self-check, as a share */
} RlQuantityFacts;

extern const RlQuantityFacts rl_quantities[RL_QUANTITY_COUNT];

typedef enum { RL_SIDE_READ = 1, RL_SIDE_WRITTEN = 2, RL_SIDE_BOTH = 3 } RlSide;
enum { RL_FORMULA_ANY_WIDTH = -1, RL_FORMULA_PACKED = -2, RL_NO_EVENT = -1 };

typedef struct {
    int event; /* an index into the owner's events; RL_NO_EVENT in a constant */
    double weight;
    bool per_vector; /* the weight is for 128-bit SVE vectors, and grows with their length */
} RlTerm;

typedef struct {
    const char *name; /* interned: its key in the recipe, or the event that the user named */
    RlQuantity quantity;
    RlPrecision precision; /* of split FLOPs */
    int width_bits;        /* of FLOPs: 0 for scalar, or one of the two wildcards above */
    RlSide side;           /* of bytes */
    GArray *terms;         /* RlTerm */
    unsigned blind_kinds;  /* in a plan: a bit for each kind of core that lacks one of its events */
} RlFormula;

/* An array of RlFormula that frees their terms. */
GArray *rl_formulas_new(void);

/* Reads a key such as "flops.fp64.256" or "bytes.l2.read". Leaves `terms` alone. */
bool rl_formula_parse_key(const char *key, bool at_memory_controller, RlFormula *formula);

/* Whether it counts the FLOPs of such instructions. */
bool rl_formula_covers(const RlFormula *formula, RlPrecision precision, int width_bits);

/* Gives the one term that a name stands for; false if there is no such name. */
typedef bool (*RlNameLookup)(const char *name, RlTerm *term, void *data);

/* Sums, differences, brackets and products with constants, as terms that all have an event. */
GArray *rl_terms_parse(const char *text, RlNameLookup lookup, void *data, GError **error);

GArray *rl_terms_of(RlTerm term);
void rl_terms_add(GArray *sum, const GArray *terms, double factor);
/* NULL if the product is not linear. */
GArray *rl_terms_multiply(const GArray *left, const GArray *right);
