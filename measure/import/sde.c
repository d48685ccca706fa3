/* Intel SDE's -mix. FLOPs come from the counts of each instruction, because SDE's own *elements
 * lines include compares, leave out x87, and count an FMA once. */
#include <string.h>

#include "measure/import/importer.h"

#define GLOBAL_START "# $global-dynamic-counts"
#define FUNCTION_START "# $dynamic-counts-for-function: "

enum { WIDTHS = 3 }; /* 128, 256 and 512 bits */

static const int lane_bits[] = {[RL_FP64] = 64, [RL_FP32] = 32, [RL_FP16] = 16};

/* A stem is a mnemonic without its V and its suffix, such as PD. The first match decides. */
static const struct {
    const char *stem;
    RlOp op;
    int flops_per_lane;
} stems[] = {
    {"ADD", RL_OP_ADD, 1},      {"SUB", RL_OP_ADD, 1},     {"ADDSUB", RL_OP_ADD, 1},
    {"HADD", RL_OP_ADD, 1},     {"HSUB", RL_OP_ADD, 1},    {"MUL", RL_OP_MUL, 1},
    {"DIV", RL_OP_DIV, 1},      {"SQRT", RL_OP_SQRT, 1},   {"FMADD*", RL_OP_FMA, 2},
    {"FMSUB*", RL_OP_FMA, 2},   {"FNMADD*", RL_OP_FMA, 2}, {"FNMSUB*", RL_OP_FMA, 2},
    {"DPBF16", RL_OP_FMA, 4},   {"DP", RL_OP_FMA, 2},      {"MIN", RL_OP_OTHER, 1},
    {"MAX", RL_OP_OTHER, 1},    {"RANGE", RL_OP_OTHER, 1}, {"RCP*", RL_OP_OTHER, 1},
    {"RSQRT*", RL_OP_OTHER, 1}, {"EXP2", RL_OP_OTHER, 1},  {"CMP", RL_OP_OTHER, 0},
};

static const struct {
    const char *mnemonics;
    RlOp op;
} x87[] = {
    {" FADD FADDP FIADD FSUB FSUBP FSUBR FSUBRP FISUB FISUBR ", RL_OP_ADD},
    {" FMUL FMULP FIMUL ", RL_OP_MUL},
    {" FDIV FDIVP FDIVR FDIVRP FIDIV FIDIVR ", RL_OP_DIV},
    {" FSQRT ", RL_OP_SQRT},
    {" FSIN FCOS FSINCOS FPTAN FPATAN F2XM1 FYL2X FYL2XP1 ", RL_OP_OTHER},
};

/* One list of counts. Without -iform, it does not say how wide each AVX instruction was. */
typedef struct {
    RlScope *scope;
    long double packed[RL_PRECISION_COUNT][WIDTHS]; /* instructions whose width is still open */
    long double read_bytes, written_bytes, accesses;
    bool masked, dot_products, widths_estimated;
} Section;

static bool recognises(const char *text)
{
    return strstr(text, "# Mix output version") || strstr(text, GLOBAL_START);
}

static void add_flops(Section *section, RlPrecision precision, RlOp op, int width_bits,
                      long double flops)
{
    int64_t room = INT64_MAX - section->scope->flops.value;
    int64_t count = (int64_t)fminl(roundl(flops), (long double)room);

    if (count > 0)
        rl_scope_add_mix(section->scope, (RlMixEntry){precision, op, width_bits, count, count});
}

static void read_statistic(Section *section, const char *name, long double count)
{
    static const char *const elements[] = {[RL_FP64] = "*elements_fp_double_",
                                           [RL_FP32] = "*elements_fp_single_",
                                           [RL_FP16] = "*elements_fp_half_"};
    bool reads = g_str_has_prefix(name, "*mem-read-");

    if (reads || g_str_has_prefix(name, "*mem-write-")) {
        guint64 bytes = g_ascii_strtoull(strrchr(name, '-') + 1, NULL, 10);

        *(reads ? &section->read_bytes : &section->written_bytes) += count * bytes;
        section->accesses += bytes ? count : 0;
    }
    for (size_t precision = 0; precision < G_N_ELEMENTS(elements); precision++) {
        if (!g_str_has_prefix(name, elements[precision]))
            continue;
        guint64 lanes = g_ascii_strtoull(name + strlen(elements[precision]), NULL, 10);

        for (int width = 0; width < WIDTHS; width++)
            section->packed[precision][width] +=
                lanes * lane_bits[precision] == 128U << width ? count : 0;
        section->masked |= g_str_has_suffix(name, "_masked");
    }
}

/* Shares AVX instructions of unknown width out over the widths that the section saw. */
static void add_unsized(Section *section, RlPrecision precision, RlOp op, long double per_lane)
{
    const long double *packed = section->packed[precision];
    long double all = packed[0] + packed[1] + packed[2];

    section->widths_estimated |= all == 0 || all != fmaxl(packed[0], fmaxl(packed[1], packed[2]));
    for (int width = 0; width < WIDTHS && all > 0; width++)
        add_flops(section, precision, op, 128 << width,
                  per_lane * (packed[width] / all) * (128 << width) / lane_bits[precision]);
}

/* Goes over a section twice: `avx` instructions wait until the older ones are taken off. */
static void read_vector(Section *section, const char *name, long double count, bool avx)
{
    size_t length = strcspn(name, "_");

    if (length < 4 || (*name == 'V') != avx || !strchr("PS", name[length - 2]) ||
        !strchr("DSH", name[length - 1]))
        return;

    g_autofree char *stem = g_strndup(name + avx, length - avx - 2);
    bool packed = name[length - 2] == 'P';
    RlPrecision precision = name[length - 1] == 'D'   ? RL_FP64
                            : name[length - 1] == 'S' ? RL_FP32
                                                      : RL_FP16;
    size_t i = 0;

    while (i < G_N_ELEMENTS(stems) && !g_pattern_match_simple(stems[i].stem, stem))
        i++;
    /* CMPSD is a string instruction too, but a scalar compare counts nothing anyway. */
    if (i == G_N_ELEMENTS(stems) || (stems[i].flops_per_lane == 0 && (avx || !packed)))
        return;

    long double per_lane = count * stems[i].flops_per_lane;
    int width_bits = !packed ? 0 : strstr(name, "ZMM") ? 512 : strstr(name, "YMM") ? 256 : 128;

    section->dot_products |= strcmp(stem, "DP") == 0;
    if (packed && !avx)
        section->packed[precision][0] = fmaxl(0, section->packed[precision][0] - count);
    if (packed && avx && !name[length])
        add_unsized(section, precision, stems[i].op, per_lane);
    else
        add_flops(section, strcmp(stem, "DPBF16") == 0 ? RL_BF16 : precision, stems[i].op,
                  width_bits, per_lane * MAX(1, width_bits / lane_bits[precision]));
}

static void read_x87(Section *section, const char *name, long double count)
{
    g_autofree char *word = g_strdup_printf(" %.*s ", (int)strcspn(name, "_"), name);

    for (size_t i = 0; i < G_N_ELEMENTS(x87); i++) {
        if (strstr(x87[i].mnemonics, word))
            add_flops(section, RL_FP80, x87[i].op, 0, count);
    }
}

/* Reads up to the *total line, and says whether it got there. */
static bool read_counts(Section *section, const char *text, bool avx)
{
    g_auto(RlLines) lines = {.next = text};

    while (rl_lines_next(&lines) && (lines.number == 1 || !g_str_has_prefix(lines.line, "# $"))) {
        char *name = lines.line, *gap = name + strcspn(name, " \t");

        if (*name == '#' || !*gap)
            continue;
        *gap = '\0';
        long double count = (long double)g_ascii_strtoull(gap + 1, NULL, 10);

        if (strcmp(name, "*total") == 0)
            return true;
        if (*name == '*' && !avx)
            read_statistic(section, name, count);
        else if (*name == 'F' && !avx)
            read_x87(section, name, count);
        else if (*name != '*')
            read_vector(section, name, count, avx);
    }
    return false;
}

static bool read_section(const char *text, RlScope *scope)
{
    Section section = {scope};

    rl_scope_start_mix(scope, RL_ORIGIN_IMPORTED);
    if (!read_counts(&section, text, false) || !read_counts(&section, text, true))
        return false;
    scope->bytes[RL_L1] = rl_imported_count(section.read_bytes + section.written_bytes);
    scope->written_bytes[RL_L1] = rl_imported_count(section.written_bytes);
    scope->accesses = rl_imported_count(section.accesses);
    for (int level = RL_L2; level < RL_LEVEL_COUNT; level++)
        scope->bytes[level].note = "SDE counts only what the instructions ask for";

    if (section.masked)
        scope->flops.note = "an upper bound: masked instructions count all their lanes";
    else if (section.dot_products)
        scope->flops.note = "an upper bound: dot products count 2 for every lane";
    if (section.widths_estimated) {
        scope->flops.note = "estimated from the average vector width; run SDE with -iform for an "
                            "exact count";
        scope->flops.origin = RL_ORIGIN_ESTIMATED;
        for (int precision = 0; precision < RL_PRECISION_COUNT; precision++)
            scope->flops_by_precision[precision].origin = RL_ORIGIN_ESTIMATED;
        for (int op = 0; op < RL_OP_COUNT; op++)
            scope->flops_by_op[op].origin = RL_ORIGIN_ESTIMATED;
    }
    return true;
}

/* The lists of the busiest functions come first for each thread, then for all together. */
static void read_functions(const char *text, RlRun *run)
{
    for (const char *at = g_strrstr(text, "#GLOBAL FUNCTION TOTALS");
         at && (at = strstr(at, FUNCTION_START)); at++) {
        const char *start = at + strlen(FUNCTION_START);
        g_autofree char *name = g_strndup(start, strcspn(start, "\n"));
        char *image = g_strrstr(name, "  IMG: "), *address = g_strrstr(name, " at [0x");

        if (!image || address < image)
            continue;
        *image = *address = '\0';

        g_autoptr(RlScope) function = rl_scope_new(RL_SCOPE_FUNCTION, name);
        function->module = g_utf8_make_valid(image + strlen("  IMG: "), -1);
        if (read_section(at, function))
            g_ptr_array_add(run->functions, g_steal_pointer(&function));
    }
}

static bool read_sde(RlSource *source, GError **error)
{
    const char *global = g_strrstr(source->text, GLOBAL_START);
    g_autoptr(RlScope) program = rl_scope_new(RL_SCOPE_PROGRAM, source->file_name);

    if (!global || !read_section(global, program))
        return rl_fail(error, RL_ERROR_INPUT,
                       "its '$global-dynamic-counts' section is missing or cut short\n  fix: let "
                       "'sde -mix' run the program to its end, and copy the whole file");
    read_functions(source->text, source->run);
    return rl_source_add(source, g_steal_pointer(&program), error);
}

const RlImporter rl_importer_sde = {"the output of Intel SDE's -mix", recognises, read_sde};
