/* Recipe files, with their formulas. */
#include "measure/counters/recipe.h"
#include "tests/fuzz/fuzzing.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *paths[] = {(char *)fuzz_file(data, size), RL_SOURCE_DIR "/machines/recipes/shared.ini",
                     NULL};
    g_autoptr(GError) error = NULL;
    g_autoptr(RlRecipeBook) book = rl_recipe_book_load_from(paths, &error);

    /* The input may redefine a part so that a recipe of the other file is at fault. */
    if (!book)
        fuzz_check_refusal(error, strstr(error->message, paths[1]) ? paths[1] : paths[0]);
    for (guint i = 0; book && i < book->recipes->len; i++)
        rl_recipe_pattern_matches(((RlRecipe *)book->recipes->pdata[i])->cpus,
                                  "GenuineIntel-6-55-4");
    return 0;
}
