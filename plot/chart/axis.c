#include "plot/chart/axis.h"

#include <math.h>

#include "plot/names.h"

bool rl_axis_can_show(double value)
{
    return value >= 1e-30 && value <= 1e30;
}

void rl_axis_cover(RlAxis *axis, double value, double below, double above)
{
    if (!rl_axis_can_show(value))
        return;
    axis->low = axis->low > 0 ? fmin(axis->low, value / below) : value / below;
    axis->high = fmax(axis->high, value * above);
}

double rl_axis_share(const RlAxis *axis, double value)
{
    return log(value / axis->low) / log(axis->high / axis->low);
}

double rl_axis_value(const RlAxis *axis, double share)
{
    return axis->low * pow(axis->high / axis->low, share);
}

static void label_as_power(RlTick *tick, int exponent)
{
    static const char *const raised[] = {"⁰", "¹", "²", "³", "⁴", "⁵", "⁶", "⁷", "⁸", "⁹"};
    int size = ABS(exponent);

    g_snprintf(tick->label, sizeof tick->label, "10%s%s%s", exponent < 0 ? "⁻" : "",
               size >= 10 ? raised[size / 10] : "", raised[size % 10]);
}

static void add_decimal_ticks(const RlAxis *axis, double most_labels, GArray *ticks)
{
    double labels_per_decade = most_labels / log10(axis->high / axis->low);
    int stride = (int)ceil(1 / labels_per_decade);
    bool as_powers = axis->low <= 1e-5 || axis->high >= 1e6;
    bool with_2_and_5 = !as_powers && labels_per_decade * log10(2) >= 1;

    for (int exponent = (int)floor(log10(axis->low)); exponent <= log10(axis->high); exponent++) {
        for (int digit = 1; digit <= (stride == 1 ? 9 : 1); digit++) {
            RlTick tick = {digit * pow(10, exponent)};
            bool labelled =
                digit == 1 ? exponent % stride == 0 : with_2_and_5 && (digit == 2 || digit == 5);

            if (tick.value < axis->low || tick.value > axis->high)
                continue;
            if (labelled && as_powers)
                label_as_power(&tick, exponent);
            else if (labelled)
                g_snprintf(tick.label, sizeof tick.label, "%.*f", MAX(0, -exponent), tick.value);
            g_array_append_val(ticks, tick);
        }
    }
}

static void add_byte_ticks(const RlAxis *axis, double most_labels, GArray *ticks)
{
    int stride = (int)ceil(log2(axis->high / axis->low) / most_labels);

    for (int exponent = MAX(0, (int)ceil(log2(axis->low))); exponent <= MIN(log2(axis->high), 62);
         exponent++) {
        RlTick tick = {exp2(exponent)};
        g_autofree char *size = rl_name_size(INT64_C(1) << exponent);

        if (exponent % stride == 0)
            g_strlcpy(tick.label, size, sizeof tick.label);
        g_array_append_val(ticks, tick);
    }
}

GArray *rl_axis_ticks(const RlAxis *axis, double most_labels)
{
    GArray *ticks = g_array_new(FALSE, FALSE, sizeof(RlTick));

    (axis->in_bytes ? add_byte_ticks : add_decimal_ticks)(axis, most_labels, ticks);
    return ticks;
}
