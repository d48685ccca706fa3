#include "plot/reports.h"

#include <string.h>

#include "model/json_file.h"
#include "plot/page/page.h"

static bool ends_in(const char *path, const char *ending)
{
    const char *actual = strrchr(path, '.');

    return actual && g_ascii_strcasecmp(actual, ending) == 0;
}

static RlChart *chart_of(const RlRun *run, const RlReportOptions *options)
{
    return rl_chart_of_sources(&(RlChartSource){.run = run}, 1, &options->chart);
}

bool rl_report_write(const RlRun *run, const RlReportOptions *options, const char *path,
                     GError **error)
{
    g_autoptr(GString) out = g_string_new(NULL);

    if (ends_in(path, ".html") || ends_in(path, ".htm")) {
        g_autoptr(RlChart) chart = chart_of(run, options);
        g_autoptr(RlScene) scene = rl_scene_lay_out(chart);

        rl_page_write(run, options, scene, out);
    } else if (ends_in(path, ".md")) {
        g_autoptr(RlChart) chart = chart_of(run, options);
        g_autofree char *picture = g_strconcat(path, ".svg", NULL);
        g_autofree char *name = g_path_get_basename(picture);

        if (!rl_chart_write(chart, picture, error))
            return false;
        rl_report_markdown(run, options, name, out);
    } else if (ends_in(path, ".csv")) {
        rl_report_csv(run, options, out);
    } else if (ends_in(path, ".txt")) {
        rl_report_summary(run, options, rl_terminal_of(-1), false, out);
    } else {
        return rl_fail(error, RL_ERROR_USAGE,
                       "cannot tell the report's format from the name '%s'\n"
                       "  fix: end it in .html, .md, .csv or .txt; 'roofline plot' writes pictures",
                       path);
    }
    return rl_file_save(path, out->str, out->len, error);
}
