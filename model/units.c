#include "model/units.h"

#include <glib.h>
#include <math.h>

/* Rounding comes first, so that 999.7 is seen to need the next prefix. */
static double to_three_digits(double value)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];

    return g_ascii_strtod(g_ascii_formatd(text, sizeof text, "%.2e", value), NULL);
}

RlNumberText rl_units_number(double value)
{
    if (isnan(value))
        return (RlNumberText){"n/a"};
    if (value == 0)
        return (RlNumberText){"0"};

    RlNumberText result;
    char format[16] = "%.2e";
    double rounded = to_three_digits(value);
    double size = fabs(rounded);

    if (size >= 1e-4 && size < 1e7)
        g_snprintf(format, sizeof format, "%%.%df", (int)fmax(0, 2 - floor(log10(size))));
    g_ascii_formatd(result.text, sizeof result.text, format, rounded);
    return result;
}

static RlNumberText with_unit(double value, const char *prefix, const char *unit)
{
    RlNumberText result;

    g_snprintf(result.text, sizeof result.text, "%s%s%s%s", rl_units_number(value).text,
               *prefix || *unit ? " " : "", prefix, unit);
    return result;
}

RlNumberText rl_units_prefixed(double value, const char *unit)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E"};
    RlNumberText result;
    size_t step = 0;

    if (isnan(value))
        return rl_units_number(value);
    if (fabs(value) < 1000 && value == round(value)) {
        g_snprintf(result.text, sizeof result.text, "%d%s%s", (int)value, *unit ? " " : "", unit);
        return result;
    }
    for (value = to_three_digits(value); fabs(value) >= 1000 && step + 1 < G_N_ELEMENTS(prefixes);
         value /= 1000)
        step++;
    return with_unit(value, prefixes[step], unit);
}

RlNumberText rl_units_seconds(double seconds)
{
    static const char *const prefixes[] = {"", "m", "µ", "n"};
    size_t step = 0;

    if (isnan(seconds))
        return rl_units_number(seconds);
    for (seconds = to_three_digits(seconds);
         seconds != 0 && fabs(seconds) < 0.9995 && step + 1 < G_N_ELEMENTS(prefixes);
         seconds *= 1000)
        step++;
    return with_unit(seconds, prefixes[step], "s");
}

RlNumberText rl_units_percent(double share)
{
    RlNumberText result;
    double percent = share * 100;

    if (isnan(share))
        return rl_units_number(share);
    if (percent > 0 && percent < 0.095)
        return (RlNumberText){"<0.1%"};
    g_ascii_formatd(result.text, sizeof result.text - 1,
                    percent != 0 && fabs(percent) < 0.95 ? "%.1f" : "%.0f", percent);
    g_strlcat(result.text, "%", sizeof result.text);
    return result;
}
