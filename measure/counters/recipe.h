/* recipe.h: the events and formulas of one CPU family or one kind of memory controller, as the
 * files under machines/recipes and the user's own give them. Every string is interned. */
#pragma once

#include "measure/counters/formula.h"
#include "measure/counters/readings.h"

typedef enum { RL_RECIPE_CPU, RL_RECIPE_FALLBACK, RL_RECIPE_MEMORY, RL_RECIPE_PART } RlRecipeKind;

/* The ways to name one event. Those not given are NULL. */
typedef struct {
    const char *name;
    const char *libpfm, *papi;
    const char *raw, *config1; /* numbers */
    const char *sysfs, *terms; /* a file in the PMU's events/, and what such a file holds */
    const char *breakpoint;    /* the address of an instruction */
    const char *pmu;           /* a regular expression for the PMUs that have it */
    const char *period;        /* events between samples; NULL lets the kernel choose */
    const char *alias;         /* other tools' names, with commas between */
} RlEventSpec;

typedef struct {
    RlRecipeKind kind;
    const char *name, *title;
    const char *cpus;          /* a regular expression for rl_system_cpu_id */
    const char *libpfm_tables; /* with spaces between; NULL if libpfm4 has none */
    GArray *events;            /* RlEventSpec */
    GArray *formulas;          /* RlFormula */
} RlRecipe;

struct RlRecipeBook {
    GPtrArray *recipes; /* RlRecipe, without the parts; the first that matches wins */
};

/* Only the recipes in these files and folders, of which the earlier take precedence. */
RlRecipeBook *rl_recipe_book_load_from(char *const *paths, GError **error);

/* Whether the whole of `text` matches. */
bool rl_recipe_pattern_matches(const char *pattern, const char *text);

/* Builds a recipe from its settings (RlSetting), with those of its parts already among them. */
typedef struct {
    const char *key, *value;
    const char *place; /* the file and section that it stands in */
} RlSetting;

RlRecipe *rl_recipe_new(RlRecipeKind kind, const char *name, const GArray *settings,
                        GError **error);
void rl_recipe_free(RlRecipe *recipe);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RlRecipe, rl_recipe_free)

/* The number in a field that the recipe has validated; 0 for NULL. */
uint64_t rl_recipe_number(const char *text);
