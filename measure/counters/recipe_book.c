/* Finds the recipe files, and joins each recipe with the parts that it uses. */
#include <string.h>

#include "measure/counters/obstacle.h"
#include "measure/counters/recipe.h"
#include "model/json_file.h"
#include "model/prefix.h"

enum { LARGEST_FILE_BYTES = 256 * 1024, MOST_PARTS = 64 };

static const char *const kind_names[] = {"cpu", "fallback", "memory", "part"};

typedef struct {
    RlRecipeKind kind;
    const char *name, *place;
    const char *uses;
    GArray *settings; /* RlSetting, without "use" */
} Section;

static void clear_section(void *section)
{
    g_array_unref(((Section *)section)->settings);
}

static bool add_section(GArray *sections, GKeyFile *file, const char *path, const char *heading,
                        GError **error)
{
    g_auto(GStrv) words = g_strsplit(heading, " ", 2);
    g_auto(GStrv) keys = g_key_file_get_keys(file, heading, NULL, NULL);
    Section section = {.place = rl_interned("%s, [%s]", path, heading), .uses = ""};

    while (!words[1] || strcmp(kind_names[section.kind], words[0]) != 0)
        if (++section.kind == G_N_ELEMENTS(kind_names))
            return rl_fail(error, RL_ERROR_INPUT,
                           "%s: a section is [cpu NAME], [memory NAME], [fallback NAME] or "
                           "[part NAME]",
                           section.place);
    section.name = rl_interned("%s", g_strstrip(words[1]));
    section.settings = g_array_new(FALSE, FALSE, sizeof(RlSetting));
    g_array_append_val(sections, section);

    for (char **key = keys; *key; key++) {
        g_autofree char *value = g_key_file_get_value(file, heading, *key, NULL);
        RlSetting setting = {g_intern_string(*key), rl_interned("%s", g_strstrip(value)),
                             section.place};

        if (g_strv_contains((const char *const *)key + 1, *key))
            return rl_fail(error, RL_ERROR_INPUT, "%s: '%s' is given twice", section.place, *key);
        if (strcmp(*key, "use") == 0)
            g_array_index(sections, Section, sections->len - 1).uses = setting.value;
        else
            g_array_append_val(section.settings, setting);
    }
    return true;
}

static bool add_file(GArray *sections, const char *path, GError **error)
{
    g_autoptr(GString) text = rl_file_load(path, LARGEST_FILE_BYTES, error);
    g_autoptr(GKeyFile) file = g_key_file_new();

    if (!text)
        return false;
    if (!g_key_file_load_from_data(file, text->str, text->len, G_KEY_FILE_NONE, error)) {
        g_prefix_error(error, "%s: ", path);
        return false;
    }
    g_auto(GStrv) headings = g_key_file_get_groups(file, NULL);
    if (!*headings)
        return rl_fail(error, RL_ERROR_INPUT, "%s has no section; are its line ends LF or CRLF?",
                       path);
    for (char **heading = headings; *heading; heading++)
        if (!add_section(sections, file, path, *heading, error))
            return false;
    return true;
}

static int compare_paths(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

static bool add_path(GArray *sections, const char *path, GError **error)
{
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);

    if (!folder)
        return add_file(sections, path, error);
    for (const char *name; (name = g_dir_read_name(folder));)
        if (name[0] != '.' && g_str_has_suffix(name, ".ini"))
            g_ptr_array_add(files, g_build_filename(path, name, NULL));
    g_ptr_array_sort(files, compare_paths);
    for (guint i = 0; i < files->len; i++)
        if (!add_file(sections, files->pdata[i], error))
            return false;
    return true;
}

static void override(GArray *settings, RlSetting setting)
{
    for (guint i = 0; i < settings->len; i++) {
        if (g_array_index(settings, RlSetting, i).key == setting.key) {
            g_array_index(settings, RlSetting, i) = setting;
            return;
        }
    }
    g_array_append_val(settings, setting);
}

/* A section never finds itself, so a user's [cpu zen4] can use the bundled one. */
static const Section *find_section(const GArray *sections, const char *name, const Section *user)
{
    for (guint i = 0; i < sections->len; i++) {
        const Section *section = &g_array_index(sections, Section, i);

        if (section != user && strcmp(section->name, name) == 0)
            return section;
    }
    return NULL;
}

static bool gather(const GArray *sections, const Section *section, GArray *settings, int *parts,
                   GError **error)
{
    g_auto(GStrv) names = g_strsplit_set(section->uses, " \t,", -1);

    for (char **name = names; *name; name++) {
        if (!**name)
            continue;
        const Section *used = find_section(sections, *name, section);
        if (!used)
            return rl_fail(error, RL_ERROR_INPUT, "%s: there is no '%s' to use", section->place,
                           *name);
        if (++*parts > MOST_PARTS)
            return rl_fail(error, RL_ERROR_INPUT, "%s: 'use' goes in a circle, or past %d parts",
                           section->place, MOST_PARTS);
        if (!gather(sections, used, settings, parts, error))
            return false;
    }
    for (guint i = 0; i < section->settings->len; i++)
        override(settings, g_array_index(section->settings, RlSetting, i));
    return true;
}

static bool add_recipes(RlRecipeBook *book, const GArray *sections, GError **error)
{
    for (guint i = 0; i < sections->len; i++) {
        const Section *section = &g_array_index(sections, Section, i);
        g_autoptr(GArray) settings = g_array_new(FALSE, FALSE, sizeof(RlSetting));
        int parts = 0;

        if (section->kind == RL_RECIPE_PART)
            continue;
        if (!gather(sections, section, settings, &parts, error))
            return false;
        RlRecipe *recipe = rl_recipe_new(section->kind, section->name, settings, error);
        if (!recipe)
            return false;
        g_ptr_array_add(book->recipes, recipe);
        if (!recipe->cpus)
            return rl_fail(error, RL_ERROR_INPUT, "%s: 'cpus' is missing", section->place);
    }
    return true;
}

RlRecipeBook *rl_recipe_book_load_from(char *const *paths, GError **error)
{
    g_autoptr(RlRecipeBook) book = g_new(RlRecipeBook, 1);
    g_autoptr(GArray) sections = g_array_new(FALSE, FALSE, sizeof(Section));
    g_autoptr(GError) cause = NULL;

    book->recipes = g_ptr_array_new_with_free_func((GDestroyNotify)rl_recipe_free);
    g_array_set_clear_func(sections, clear_section);
    while (*paths && add_path(sections, *paths, &cause))
        paths++;
    if (!cause && add_recipes(book, sections, &cause))
        return g_steal_pointer(&book);
    rl_fail(error, RL_ERROR_INPUT, "bad counter recipe: %s%s", cause->message,
            strstr(cause->message, "\n  fix:")
                ? ""
                : "\n  fix: correct that file; docs/adding-a-cpu.md describes the format");
    return NULL;
}

RlRecipeBook *rl_recipe_book_load(GError **error)
{
    const char *chosen = g_getenv("ROOFLINE_RECIPES");
    g_autofree char *own = g_build_filename(g_get_user_config_dir(), "roofline", "recipes", NULL);
    g_autofree char *bundled = rl_prefix_path("share/roofline/machines/recipes");
    char *paths[4] = {0}, **next = paths;

    if (chosen && *chosen)
        *next++ = (char *)chosen;
    if (g_file_test(own, G_FILE_TEST_IS_DIR))
        *next++ = own;
    *next = bundled;
    return rl_recipe_book_load_from(paths, error);
}

void rl_recipe_book_free(RlRecipeBook *book)
{
    if (!book)
        return;
    g_ptr_array_unref(book->recipes);
    g_free(book);
}
