#include "tests/fuzz/fuzzing.h"

#include <sys/mman.h>
#include <unistd.h>

#include "model/machine_json.h"
#include "model/run_json.h"
#include "plot/draw/draw.h"
#include "plot/page/page.h"

const char *fuzz_file(const uint8_t *data, size_t size)
{
    static char path[32];
    static int file = -1;

    if (file < 0) {
        g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL);
        file = memfd_create("input", 0);
        g_snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    }
    if (ftruncate(file, size) != 0 || pwrite(file, data, size, 0) != (ssize_t)size)
        g_error("cannot write the input");
    return path;
}

void fuzz_check_refusal(const GError *error, const char *path)
{
    g_assert(error);
    if (!strstr(error->message, path) || !strstr(error->message, "\n  fix: "))
        g_error("this lacks the file's name or a fix: %s", error->message);
}

void fuzz_save_run(const RlRun *run)
{
    g_autoptr(GError) error = NULL;

    rl_run_save(run, "saved.json", &error);
    g_assert_no_error(error);
    rl_run_free(rl_run_load("saved.json", &error));
    g_assert_no_error(error);
    unlink("saved.json");
}

static void show(const RlRun *run, const RlMachine *machine)
{
    const RlReportOptions options = {0};
    g_autoptr(RlChart) chart = rl_chart_of_sources(&(RlChartSource){run, machine}, 1, NULL);
    g_autoptr(RlScene) scene = rl_scene_lay_out(chart);
    g_autoptr(GString) out = g_string_new("");

    rl_draw_inline_svg(scene, out);
    rl_draw_gnuplot(scene, "chart.svg", out);
    if (run) {
        rl_report_summary(run, &options, (RlTerminal){.columns = 80}, false, out);
        rl_report_markdown(run, &options, "chart.svg", out);
        rl_report_csv(run, &options, out);
        rl_page_write(run, &options, scene, out);
    }
    g_assert(g_utf8_validate(out->str, out->len, NULL));
    /* A name must not drive the terminal. */
    g_assert(!strchr(out->str, '\x1b'));
}

void fuzz_show_run(const RlRun *run)
{
    fuzz_save_run(run);
    show(run, NULL);
}

void fuzz_show_machine(const RlMachine *machine)
{
    json_auto_t *saved = rl_machine_to_json(machine);
    g_autoptr(GError) error = NULL;

    rl_machine_free(rl_machine_from_json(saved, &error));
    g_assert_no_error(error);
    show(NULL, machine);

    g_autoptr(RlChart) sweep = rl_chart_of_sweep(machine, NULL, NULL);
    if (sweep)
        rl_scene_free(rl_scene_lay_out(sweep));
}
