#include "measure/counters/encoding.h"

#include <papi.h>
#include <perfmon/pfmlib_perf_event.h>
#include <signal.h>
#include <string.h>

#include "measure/counters/formula.h"

const char *rl_encode_name(const char *name, struct perf_event_attr *attr)
{
    struct perf_event_attr encoded = {0};
    pfm_perf_encode_arg_t request = {.attr = &encoded, .size = sizeof request};
    int status = pfm_initialize();

    if (status == PFM_SUCCESS)
        status = pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &request);
    if (status != PFM_SUCCESS)
        return pfm_strerror(status);
    attr->type = encoded.type;
    attr->config = encoded.config;
    attr->config1 = encoded.config1;
    attr->config2 = encoded.config2;
    attr->exclude_user = encoded.exclude_user;
    attr->exclude_kernel = encoded.exclude_kernel;
    return NULL;
}

/* `format` is such as "config:0-7,32-35": the value's bits go there, from the lowest up. */
static bool deposit(const char *format, uint64_t value, struct perf_event_attr *attr)
{
    __u64 *field = g_str_has_prefix(format, "config:")    ? &attr->config
                   : g_str_has_prefix(format, "config1:") ? &attr->config1
                   : g_str_has_prefix(format, "config2:") ? &attr->config2
                                                          : NULL;
    if (!field)
        return false;

    g_autoptr(GArray) bits = rl_system_parse_list(strchr(format, ':') + 1);
    for (guint i = 0; i < bits->len; i++, value >>= 1)
        *field |= (value & 1) << (g_array_index(bits, int, i) & 63);
    return value == 0;
}

bool rl_encode_terms(const RlPmu *pmu, const char *terms, struct perf_event_attr *attr)
{
    g_auto(GStrv) list = g_strsplit(terms, ",", -1);

    attr->type = pmu->type;
    for (char **term = list; *term; term++) {
        char *equals = strchr(*term, '='), *end = "";
        uint64_t value = equals ? g_ascii_strtoull(equals + 1, &end, 0) : 1;

        if (equals)
            *equals = '\0';
        g_autofree char *format = rl_system_line(RL_DEVICES "/%s/format/%s", pmu->name, *term);
        if (*end || !format || !deposit(format, value, attr))
            return false;
    }
    return true;
}

/* PAPI writes N0 + 2 x N1 as "N0|N1|2|*|+|". */
static GArray *evaluate_postfix(const char *postfix, unsigned natives)
{
    g_auto(GStrv) tokens = g_strsplit(postfix, "|", -1);
    g_autoptr(GPtrArray) stack = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);

    for (char **next = tokens; *next; next++) {
        const char *token = *next;
        guint64 index;

        if (*token == 'N' &&
            g_ascii_string_to_unsigned(token + 1, 10, 0, natives - 1, &index, NULL))
            g_ptr_array_add(stack, rl_terms_of((RlTerm){(int)index, 1}));
        else if (g_ascii_isdigit(*token))
            g_ptr_array_add(stack, rl_terms_of((RlTerm){RL_NO_EVENT, g_ascii_strtod(token, NULL)}));
        else if (*token && (stack->len < 2 || !strchr("+-*/", *token)))
            return NULL;
        else if (*token) {
            g_autoptr(GArray) right = g_ptr_array_steal_index(stack, stack->len - 1);
            g_autoptr(GArray) left = g_ptr_array_steal_index(stack, stack->len - 1);
            RlTerm *divisor = &g_array_index(right, RlTerm, 0);

            if (*token == '/' && (right->len > 1 || divisor->event != RL_NO_EVENT))
                return NULL;
            if (*token == '/')
                divisor->weight = 1 / divisor->weight;
            bool is_sum = *token == '+' || *token == '-';
            if (is_sum)
                rl_terms_add(left, right, *token == '+' ? 1 : -1);
            GArray *result = is_sum ? g_steal_pointer(&left) : rl_terms_multiply(left, right);
            if (!result)
                return NULL;
            g_ptr_array_add(stack, result);
        }
    }
    return stack->len == 1 ? g_ptr_array_steal_index(stack, 0) : NULL;
}

static GArray *terms_of_preset(const PAPI_event_info_t *info)
{
    bool subtracts = strcmp(info->derived, "DERIVED_SUB") == 0;
    bool adds = strcmp(info->derived, "DERIVED_ADD") == 0;

    if (info->postfix[0])
        return evaluate_postfix(info->postfix, info->count);
    if (strstr(info->derived, "PS")) /* per second */
        return NULL;

    GArray *terms = rl_terms_of((RlTerm){0, 1});
    for (int i = 1; (adds || subtracts) && i < (int)info->count; i++) {
        RlTerm term = {i, adds ? 1 : -1};

        g_array_append_val(terms, term);
    }
    return terms;
}

GArray *rl_encode_papi(const char *name, GPtrArray *natives, const char **why_not)
{
    g_autofree PAPI_event_info_t *info = g_new0(PAPI_event_info_t, 1);
    int code = 0;

    *why_not = "PAPI does not start here";
    if (!PAPI_is_initialized() && PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT)
        return NULL;
    *why_not = "PAPI does not know it";
    if (PAPI_event_name_to_code(name, &code) != PAPI_OK ||
        PAPI_get_event_info(code, info) != PAPI_OK)
        return NULL;
    *why_not = IS_NATIVE(code) ? "it belongs to a PAPI component that is not the CPU's"
                               : "PAPI does not define it for this CPU";
    if (info->count == 0)
        return NULL;

    *why_not = "it is not a weighted sum of events";
    g_autoptr(GArray) terms = terms_of_preset(info);
    for (guint i = 0; terms && i < terms->len; i++)
        if (g_array_index(terms, RlTerm, i).event == RL_NO_EVENT)
            return NULL;
    for (unsigned i = 0; i < info->count; i++)
        g_ptr_array_add(natives, g_strdup(info->name[i]));
    return g_steal_pointer(&terms);
}

void rl_encode_release(void)
{
    if (PAPI_is_initialized()) {
        /* PAPI ends by ignoring its timer's signal, which the measured program would inherit. */
        struct sigaction actions[NSIG] = {0};

        for (int number = 1; number < NSIG; number++)
            sigaction(number, NULL, &actions[number]);
        PAPI_shutdown();
        for (int number = 1; number < NSIG; number++)
            sigaction(number, &actions[number], NULL);
    }
    pfm_terminate();
}
