#include "measure/import/number.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_DIGITS = 64 };

static const char *const digits = "0123456789";

/* The length of what parts thousands in every country: a space of some kind, or an apostrophe. */
static size_t neutral_separator(const char *at)
{
    static const char *const separators[] = {" ", "'", "_", "\u00a0", "\u202f", "\u2009", "\u2019"};

    for (size_t i = 0; i < G_N_ELEMENTS(separators); i++) {
        if (*at == *separators[i] && g_str_has_prefix(at, separators[i]))
            return strlen(separators[i]);
    }
    return 0;
}

static const char *end_of_number(const char *at)
{
    for (;;) {
        at += strspn(at, "0123456789.,");

        size_t separator = neutral_separator(at);
        if (!separator || !g_ascii_isdigit(at[separator]))
            break;
        at += separator;
    }
    if (*at == 'e' || *at == 'E') {
        const char *exponent = at + 1 + (at[1] == '+' || at[1] == '-');

        if (g_ascii_isdigit(*exponent))
            at = exponent + strspn(exponent, digits);
    }
    return at;
}

/* Groups have three digits; in India, those before the last have two. */
static long double read_with(const char *at, const char *end, char decimal, char grouping)
{
    char plain[MOST_DIGITS + 1], *to = plain, *parsed;
    size_t group = strspn(at, digits);
    bool may_group = group >= 1 && group <= 3 && *at != '0', grouped = false;

    if (end - at > MOST_DIGITS)
        return NAN;
    for (;;) {
        to = mempcpy(to, at, group);
        at += group;

        size_t separator = at == end ? 0 : *at == grouping ? 1 : neutral_separator(at);
        if (!separator)
            break;
        bool indian = *at == ',';
        at += separator;
        group = strspn(at, digits);
        if (!may_group || !(group == 3 || (group == 2 && indian)))
            return NAN;
        grouped = true;
    }
    if (grouped && group != 3)
        return NAN;
    if (at < end && *at == grouping)
        return NAN;
    *(char *)mempcpy(to, at, end - at) = '\0';
    if (*to == decimal)
        *to = '.';

    /* The program never sets LC_NUMERIC. A long double holds every count exactly. */
    long double value = strtold(plain, &parsed);
    return *plain && !*parsed ? value : NAN;
}

RlNumber rl_number_scan(const char *text)
{
    const char *end = end_of_number(text);
    RlNumber number = {read_with(text, end, '.', ','), read_with(text, end, ',', '.'), end};

    while (neutral_separator(number.rest))
        number.rest += neutral_separator(number.rest);
    return number;
}

RlDecimal rl_number_mark(RlNumber number)
{
    if (!isnan(number.with_point) == !isnan(number.with_comma))
        return RL_DECIMAL_UNKNOWN;
    return isnan(number.with_comma) ? RL_DECIMAL_POINT : RL_DECIMAL_COMMA;
}

long double rl_number_value(RlNumber number, RlDecimal mark)
{
    if (rl_number_mark(number) != RL_DECIMAL_UNKNOWN)
        mark = rl_number_mark(number);
    if (mark == RL_DECIMAL_UNKNOWN && number.with_point != number.with_comma)
        return NAN;
    return mark == RL_DECIMAL_COMMA ? number.with_comma : number.with_point;
}

typedef struct {
    const char *text;
    long double scale;
} Part;

static const Part large[] = {{"", 1},         {"k", 1e3L},     {"m", 1e6L},     {"g", 1e9L},
                             {"t", 1e12L},    {"p", 1e15L},    {"ki", 0x1p10L}, {"mi", 0x1p20L},
                             {"gi", 0x1p30L}, {"ti", 0x1p40L}, {NULL}};
static const Part small[] = {{"", 1},         {"m", 1e-3L}, {"milli", 1e-3L}, {"u", 1e-6L},
                             {"µ", 1e-6L},    {"μ", 1e-6L}, {"micro", 1e-6L}, {"n", 1e-9L},
                             {"nano", 1e-9L}, {NULL}};
static const Part none[] = {{"", 1}, {NULL}};

static const struct {
    RlUnitKind kind;
    const Part *prefixes;
    Part base;
} units[] = {
    {RL_UNIT_FLOPS, large, {"flop", 1}},      {RL_UNIT_FLOPS, none, {"flops", 1}},
    {RL_UNIT_FLOPS, large, {"", 1}},          {RL_UNIT_FLOPS, none, {"count", 1}},
    {RL_UNIT_BYTES, large, {"b", 1}},         {RL_UNIT_BYTES, large, {"byte", 1}},
    {RL_UNIT_BYTES, large, {"bytes", 1}},     {RL_UNIT_SECONDS, small, {"s", 1}},
    {RL_UNIT_SECONDS, small, {"sec", 1}},     {RL_UNIT_SECONDS, small, {"second", 1}},
    {RL_UNIT_SECONDS, small, {"seconds", 1}}, {RL_UNIT_SECONDS, none, {"min", 60}},
    {RL_UNIT_SECONDS, none, {"h", 3600}},
};

long double rl_unit_scale(RlUnitKind kind, const char *unit)
{
    if (!*unit)
        return 1;
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        for (const Part *prefix = units[i].prefixes; units[i].kind == kind && prefix->text;
             prefix++) {
            size_t length = strlen(prefix->text);

            if (g_ascii_strncasecmp(unit, prefix->text, length) == 0 &&
                g_ascii_strcasecmp(unit + length, units[i].base.text) == 0)
                return prefix->scale * units[i].base.scale;
        }
    }
    return NAN;
}
