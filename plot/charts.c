#include "plot/charts.h"

#include <string.h>

#include "model/json_file.h"
#include "plot/draw/draw.h"

static const struct {
    const char *ending;
    bool (*draw)(const RlScene *scene, GString *out, GError **error); /* NULL for gnuplot */
} formats[] = {{".svg", rl_draw_svg}, {".png", rl_draw_png}, {".pdf", rl_draw_pdf}, {".gp", NULL}};

static int find_format(const char *path, GError **error)
{
    const char *ending = strrchr(path, '.');

    for (size_t i = 0; ending && i < G_N_ELEMENTS(formats); i++)
        if (g_ascii_strcasecmp(ending, formats[i].ending) == 0)
            return (int)i;
    rl_fail(error, RL_ERROR_USAGE,
            "cannot tell the chart's format from the name '%s'\n"
            "  fix: end it in .svg, .png, .pdf or .gp (gnuplot)",
            path);
    return -1;
}

bool rl_chart_check_path(const char *path, GError **error)
{
    return find_format(path, error) >= 0;
}

bool rl_chart_write(const RlChart *chart, const char *path, GError **error)
{
    int format = find_format(path, error);

    if (format < 0)
        return false;

    g_autoptr(RlScene) scene = rl_scene_lay_out(chart);
    g_autoptr(GString) out = g_string_new(NULL);

    if (!formats[format].draw) {
        /* chart.gp draws chart.gp.svg, and so spares a chart.svg beside it. */
        g_autofree char *script = g_path_get_basename(path);
        g_autofree char *picture = g_strconcat(script, ".svg", NULL);

        rl_draw_gnuplot(scene, picture, out);
    } else if (!formats[format].draw(scene, out, error)) {
        return false;
    }
    return rl_file_save(path, out->str, out->len, error);
}

char *rl_chart_text(const RlChart *chart, RlTerminal terminal)
{
    GString *out = g_string_new(NULL);

    rl_draw_terminal(chart, terminal, out);
    return g_string_free(out, FALSE);
}
