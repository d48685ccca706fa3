/* The expected codes and weights are those of the vendors' event lists. */
#include <inttypes.h>
#include <perfmon/pfmlib.h>
#include <string.h>

#include "measure/counters/encoding.h"
#include "tests/unit/counters/scripted_pmu.h"

#define INTEL_256                                                                                  \
    "flops.fp64.scalar 1*1c7;flops.fp64.128 2*4c7;flops.fp64.256 4*10c7;"                          \
    "flops.fp32.scalar 1*2c7;flops.fp32.128 4*8c7;flops.fp32.256 8*20c7;"
#define INTEL_512 INTEL_256 "flops.fp64.512 8*40c7;flops.fp32.512 16*80c7;"
#define INTEL_HALF                                                                                 \
    "flops.fp16.scalar 1*1cf 2*2cf;flops.fp16.128 8*4cf;flops.fp16.256 16*8cf;"                    \
    "flops.fp16.512 32*10cf;"
#define CACHES(l1_in, l1_out, l2_in, l2_out)                                                       \
    "bytes.l2.read 64*" l1_in ";bytes.l2.written 64*" l1_out ";bytes.l3.read 64*" l2_in            \
    ";bytes.l3.written 64*" l2_out ";"
#define HASWELL CACHES("151", "10f0", "7f1", "40f0")
#define SKYLAKE CACHES("151", "451", "1ff1", "40f0")
#define ICE_LAKE CACHES("151", "10f0", "1ff1", "40f0")
#define GOLDEN_COVE CACHES("151", "1023", "1f25", "4023")
#define L3_MISSES "bytes.dram.read 64*412e;"
#define NEOVERSE CACHES("3", "15", "17", "18") "bytes.dram.read 64*37;"
#define ZEN_3_TRAFFIC                                                                              \
    "bytes.l2.read 64*e060;bytes.l3.read 64*964 64*ff71 64*ff72;bytes.dram.read 64*4844 64*1f72;"

typedef struct {
    const char *vendor; /* NULL for Arm, whose `family` is the implementer */
    int family, models[8];
    const char *recipe, *formulas;
    int sve_bytes;
} Family;

static const Family families[] = {
    {"GenuineIntel", 6, {0x3c, 0x45, 0x46, 0x3f}, "haswell", HASWELL L3_MISSES},
    {"GenuineIntel", 6, {0x3d, 0x47, 0x4f, 0x56}, "broadwell", INTEL_256 HASWELL L3_MISSES},
    {"GenuineIntel",
     6,
     {0x4e, 0x5e, 0x8e, 0x9e, 0xa5, 0xa6},
     "skylake",
     INTEL_256 SKYLAKE L3_MISSES},
    {"GenuineIntel", 6, {0x55}, "skylake-server", INTEL_512 SKYLAKE L3_MISSES},
    {"GenuineIntel", 6, {0x7d, 0x7e, 0x8c, 0x8d, 0xa7}, "ice-lake", INTEL_512 ICE_LAKE L3_MISSES},
    {"GenuineIntel",
     6,
     {0x6a, 0x6c},
     "ice-lake-server",
     INTEL_512 ICE_LAKE "bytes.dram.read 64*1b7/73c000477 64*1b7/94002380;"
                        "bytes.dram.written 64*1b7/fbff80822;"},
    {"GenuineIntel",
     6,
     {0x8f, 0xcf},
     "sapphire-rapids",
     INTEL_512 INTEL_HALF GOLDEN_COVE "bytes.dram.read 64*12a/73c004477 64*12a/94002380;"
                                      "bytes.dram.written 64*12a/fbff80822;"},
    {"GenuineIntel",
     6,
     {0xad, 0xae},
     "granite-rapids",
     INTEL_512 INTEL_HALF GOLDEN_COVE
     "bytes.dram.read 64*12a/73c004477;bytes.dram.written 64*12a/fbff80822;"},
    {"GenuineIntel",
     6,
     {0x97, 0x9a, 0xb7, 0xba, 0xbf},
     "alder-lake",
     INTEL_256 GOLDEN_COVE L3_MISSES},
    {"GenuineIntel", 6, {0xbe}, "gracemont", L3_MISSES},
    {"AuthenticAMD",
     0x17,
     {0x30, 0x31, 0x71, 0xa0},
     "zen2",
     "flops 1*f03;bytes.l2.read 64*e060;bytes.l3.read 64*964 64*1f71 64*1f72;"
     "bytes.dram.read 64*4843 64*485a 64*1f72;"},
    {"AuthenticAMD", 0x19, {0x01, 0x0f, 0x21, 0x5f}, "zen3", "flops 1*f03;" ZEN_3_TRAFFIC},
    {"AuthenticAMD", 0x19, {0x10, 0x11, 0x61, 0xa0}, "zen4", "flops 1*1f03;" ZEN_3_TRAFFIC},
    {"AuthenticAMD",
     0x1a,
     {0x02, 0x11, 0x2f, 0x44, 0x60, 0x7f},
     "zen5",
     "flops.fp64.scalar 1*8f03;flops.fp64.packed 1*af03;flops.fp32.scalar 1*4f03;"
     "flops.fp32.packed 1*6f03;flops.bf16 1*2f03;flops 1*f03;bytes.l2.read 64*e060;"
     "bytes.l3.read 64*10000de65;bytes.dram.read 64*100004865;"},
    {NULL, 0x41, {0xd0c}, "neoverse-n1", NEOVERSE},
    {NULL, 0x41, {0xd40}, "neoverse", "flops 1*80c1 2*80c0;" NEOVERSE, 32},
    {NULL, 0x41, {0xd49, 0xd4f}, "neoverse", "flops 1*80c1 1*80c0;" NEOVERSE, 16},
    {NULL,
     0x46,
     {0x001},
     "a64fx",
     "flops.fp64 1*80c7 4*80c6;flops.fp32 1*80c5 4*80c4;flops.fp16 1*80c3 4*80c2;"
     "flops 1*80c1 4*80c0;bytes.l2.read 256*3;bytes.l2.written 256*15;"
     "bytes.dram.read 256*17 -256*325 -256*326;bytes.dram.written 256*18;",
     64},
    {NULL, 0x61, {0x022, 0x025, 0x028, 0x029, 0x032, 0x039}, "apple", ""},
};

static void assert_plan(const Family *family, int model)
{
    if (family->vendor)
        scripted_x86(family->vendor, family->family, model);
    else
        scripted_arm(family->family, model, family->sve_bytes);

    g_autoptr(RlCounters) counters = rl_counters_new(NULL, NULL);
    g_autofree char *formulas = describe_formulas(rl_counters_plan(counters));
    assert_string_equal(rl_counters_plan(counters)->cpu_recipe->name, family->recipe);
    assert_string_equal(formulas, family->formulas);
}

static void every_cpu_opens_the_vendors_codes(void **state)
{
    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(families); i++)
        for (const int *model = families[i].models; *model; model++)
            assert_plan(&families[i], *model);
}

static const Family *family_of(const RlRecipe *recipe)
{
    for (size_t i = 0; i < G_N_ELEMENTS(families); i++)
        if (strcmp(families[i].recipe, recipe->name) == 0)
            return &families[i];
    fail_msg("the recipe '%s' has no expected codes", recipe->name);
    return NULL;
}

/* A libpfm4 has only its own architecture's tables. */
static bool libpfm_has_table(const char *table)
{
    pfm_initialize();
    for (int pmu = 0; pmu < PFM_PMU_MAX; pmu++) {
        pfm_pmu_info_t info = {.size = sizeof info};

        if (pfm_get_pmu_info(pmu, &info) == PFM_SUCCESS && strcmp(info.name, table) == 0)
            return true;
    }
    return false;
}

static int assert_names_encode_as_raw(const RlRecipe *recipe, const char *table)
{
    int compared = 0;

    for (guint i = 0; i < recipe->events->len; i++) {
        const RlEventSpec *event = &g_array_index(recipe->events, RlEventSpec, i);
        struct perf_event_attr attr = {0};

        if (!event->libpfm)
            continue;
        const char *name = rl_interned("%s::%s", table, event->libpfm);
        const char *why_not = rl_encode_name(name, &attr);
        if (why_not || attr.config != rl_recipe_number(event->raw) ||
            attr.config1 != rl_recipe_number(event->config1))
            fail_msg("%s: %s, %#" PRIx64 " for %s", name, why_not, (uint64_t)attr.config,
                     event->raw);
        compared++;
    }
    return compared;
}

static void libpfm_with_the_pmu_forced_gives_the_same_codes(void **state)
{
    g_autoptr(RlRecipeBook) book = rl_recipe_book_load(NULL);
    int compared = 0;

    (void)state;
    for (guint r = 0; r < book->recipes->len; r++) {
        const RlRecipe *recipe = book->recipes->pdata[r];
        const Family *family = recipe->kind == RL_RECIPE_CPU ? family_of(recipe) : NULL;
        g_auto(GStrv) tables =
            g_strsplit(recipe->libpfm_tables ? recipe->libpfm_tables : "", " ", -1);

        for (char **table = tables; family && *table; table++) {
            g_setenv("LIBPFM_FORCE_PMU", *table, TRUE);
            if (libpfm_has_table(*table)) {
                compared += assert_names_encode_as_raw(recipe, *table);
                assert_plan(family, family->models[0]);
            }
            rl_encode_release();
            g_unsetenv("LIBPFM_FORCE_PMU");
        }
    }
    print_message("%d names compared\n", compared);
    if (compared == 0)
        skip();
}

static char *formulas_with_recipe(const char *text)
{
    g_setenv("ROOFLINE_RECIPES", scripted_file("own.ini", text), TRUE);
    g_autoptr(GError) error = NULL;
    g_autoptr(RlCounters) counters = rl_counters_new(NULL, &error);

    return counters ? describe_formulas(rl_counters_plan(counters)) : g_strdup(error->message);
}

static void users_recipe_comes_first_and_can_build_on_a_bundled_one(void **state)
{
    (void)state;
    scripted_x86("AuthenticAMD", 0x19, 1);
    g_autofree char *formulas = formulas_with_recipe(
        "\xef\xbb\xbf# As Notepad saves it\r\n[cpu zen3] \r\n  use = zen3 \r\n"
        "event.flops = raw=0X0303\t\r\nflops=2*(flops + 0.5*flops) - flops\r\n");
    assert_string_equal(formulas, "flops 2*303;" ZEN_3_TRAFFIC);
}

static void bad_recipe_is_refused_with_its_place_and_cause(void **state)
{
    static const char *const cases[][2] = {
        {"flops = 2 * b", "[cpu x], 'flops': there is no 'event.b'"},
        {"flops = a * a", "only by constants"},
        {"flops = a + 3", "each term needs an event"},
        {"flops = 1e999 * a", "finite weight"},
        {"flops = 2 a", "expected '+', '-' or '*' at 'a'"},
        {"flops = 0,5 * a", "at ',5 * a'"},
        {"flops = (a", "expected ')' at the end"},
        {"flops =", "expected a number"},
        {"flops = ((((((((((((((((((a))))))))))))))))))", "fewer brackets"},
        {"flops = a\nflops = 2 * a", "'flops' is given twice"},
        {"flops.fp65 = a", "no such key"},
        {"bytes.l1 = a", "no such key"},
        {"bytes.l2.red = a", "no such key"},
        {"flops.fp64 = a\nflops.fp64.256 = a", "'flops.fp64' already counts"},
        {"flops.fp64.packed = a\nflops.fp64.512 = a", "already counts"},
        {"bytes.l2 = a\nbytes.l2.read = a", "already counts"},
        {"event.b = raw=0151", "'0151' is not a number"},
        {"event.b = 0x151", "FIELD=VALUE"},
        {"event.b = code=1", "no field 'code'"},
        {"event.b = period=1", "an event needs one of"},
        {"event.b = sysfs=reads", "need a pmu"},
        {"pmu = (", "'pmu'"},
        {"use = nothing", "there is no 'nothing' to use"},
        {"use = p\n[part p]\nuse = x", "in a circle"},
        {"[gpu y]", "a section is"},
        {"[cpu y]", "'cpus' is missing"},
        {"words", "own.ini"},
    };

    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *message = formulas_with_recipe(
            rl_interned("[cpu x]\ncpus = .*\nevent.a = raw=1\n%s\n", cases[i][0]));

        assert_contains(message, cases[i][1]);
        assert_contains(message, "\n  fix: ");
    }
    g_autofree char *one_long_comment = formulas_with_recipe("# Mine\r[cpu x]\rcpus = .*\r");
    assert_contains(one_long_comment, "has no section");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scripted_test(every_cpu_opens_the_vendors_codes),
        scripted_test(libpfm_with_the_pmu_forced_gives_the_same_codes),
        scripted_test(users_recipe_comes_first_and_can_build_on_a_bundled_one),
        scripted_test(bad_recipe_is_refused_with_its_place_and_cause),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
