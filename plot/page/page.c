#include "plot/page/page.h"

#include "plot/draw/draw.h"
#include "plot/markup.h"
#include "plot/names.h"
#include "plot/report/facts.h"
#include "plot/report/outline.h"
#include "plot/report/sections.h"

enum { MOST_ADVICE = 6, MOST_LOOPS = 20, MOST_RANKS = 256 };

/* The build turns the files beside this one into these arrays. */
extern const char rl_page_style[], rl_page_script[];

static void append_inks(GString *out, bool dark)
{
    g_string_append_printf(out, ":root{color-scheme:%s;", dark ? "dark" : "light");
    for (int ink = RL_INK_PAPER; ink < RL_INK_COUNT; ink++)
        g_string_append_printf(out, "--%s:#%06x;", rl_ink_names[ink], rl_ink_rgb(ink, dark));
    g_string_append(out, "}");
}

static void append_head(GString *out, const char *title, bool dark)
{
    rl_markup_append(
        out,
        "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
        "style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src blob: data:\">\n"
        "<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\n"
        "<title>Roofline: %s</title>\n<style>\n",
        title);
    append_inks(out, false);
    g_string_append(out,
                    dark ? "\n@media screen{" : "\n@media screen and (prefers-color-scheme:dark){");
    append_inks(out, true);
    g_string_append_printf(out, "}\n%s</style>\n</head>\n", rl_page_style);
}

void rl_page_write(const RlRun *run, const RlReportOptions *options, const RlScene *scene,
                   GString *out)
{
    g_autoptr(RlDigest) digest = rl_digest_new(run, &options->chart.selection);
    g_autofree char *command = rl_name_command(run, 120);
    RlDocument document = {RL_FORMAT_HTML, .out = out};

    append_head(out, *scene->chart->title ? scene->chart->title : command, options->chart.dark);
    g_string_append(out, "<body>\n<header>\n<h1>Roofline report</h1>");
    rl_section_verdict(&document, digest, digest->lead);
    rl_section_warnings(&document, digest);
    g_string_append(
        out,
        "</header>\n<main>\n<section id=\"overview\">\n<div id=\"controls\"></div>\n<figure>\n");
    rl_draw_inline_svg(scene, out);
    g_string_append(out, "\n</figure>\n<div id=\"scopes\">\n");
    rl_outline_write(&document, digest, MOST_LOOPS);
    g_string_append(out, "</div>\n</section>\n<aside id=\"detail\" aria-live=\"polite\">\n");
    rl_facts_write(&document, digest->judge, digest->lead);
    g_string_append(out, "</aside>\n<section id=\"findings\">\n");
    rl_section_advice(&document, digest, MOST_ADVICE);
    rl_document_heading(&document, "Whole program");
    rl_facts_write(&document, digest->judge, run->program);
    rl_section_ranks(&document, run, MOST_RANKS);
    g_string_append(out, "</section>\n</main>\n<footer>\n<section>");
    rl_section_machine(&document, run);
    g_string_append(out, "</section>\n<section>");
    rl_section_method(&document, run, true);
    g_string_append(out, "</section>\n</footer>\n<script id=\"data\" type=\"application/json\">");
    rl_page_data(digest, scene->chart, options->measured_at, out);
    g_string_append_printf(out, "</script>\n<script>\n%s</script>\n</body>\n</html>\n",
                           rl_page_script);
}
