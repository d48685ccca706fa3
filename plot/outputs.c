#include "plot/outputs.h"

#include "model/json_file.h"
#include "plot/draw/draw.h"
#include "plot/page/page.h"

void rl_outputs_warm_up(void)
{
    g_autoptr(RlChart) chart = rl_chart_new();
    g_autoptr(GString) discarded = g_string_new(NULL);

    /* An empty chart loads the fonts and the drawing code that a real one needs. */
    chart->title = g_strdup("Roofline");
    chart->x = chart->y = (RlAxis){"GFLOP/s", "", .low = 0.01, .high = 100};
    rl_chart_add_key(chart, RL_KEY_TEXT, (RlMark){0}, "L1");
    rl_chart_add_note(chart, "Note");

    g_autoptr(RlScene) scene = rl_scene_lay_out(chart);
    rl_draw_svg(scene, discarded, NULL);
}

static bool save(const char *folder, const char *name, const GString *content, GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);

    return rl_file_save(path, content->str, content->len, error);
}

bool rl_outputs_write(const RlRun *run, const char *folder, GError **error)
{
    g_autoptr(RlChart) chart = rl_chart_of_run(run);
    g_autoptr(RlScene) scene = rl_scene_lay_out(chart);
    g_autoptr(GString) picture = g_string_new(NULL);
    g_autoptr(GString) page = g_string_new(NULL);
    RlReportOptions options = {.measured_at = g_get_real_time() / G_USEC_PER_SEC};

    rl_page_write(run, &options, scene, page);
    return rl_draw_svg(scene, picture, error) && save(folder, "roofline.svg", picture, error) &&
           save(folder, "report.html", page, error);
}

char *rl_outputs_summary(const RlRun *run, int destination)
{
    GString *out = g_string_new(NULL);

    rl_report_summary(run, &(RlReportOptions){0}, rl_terminal_of(destination), true, out);
    return g_string_free(out, FALSE);
}
