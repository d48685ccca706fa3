/* The two reports that are read from top to bottom: for the terminal, and in Markdown. */
#include "plot/draw/draw.h"
#include "plot/report/facts.h"
#include "plot/report/outline.h"
#include "plot/report/sections.h"
#include "plot/reports.h"

enum {
    BRIEF_ADVICE = 3,
    FULL_ADVICE = 10,
    BRIEF_LOOPS = 6,
    FULL_LOOPS = 20,
    BRIEF_RANKS = 8,
    FULL_RANKS = 64,
    MOST_IN_DETAIL = 12
};

static void write_scope(RlDocument *document, const RlDigest *digest, const RlScope *scope)
{
    rl_section_verdict(document, digest, scope);
    rl_facts_write(document, digest->judge, scope);
}

static void write_other_scopes(RlDocument *document, const RlDigest *digest, const RlScope *done)
{
    for (guint i = 0; i < MIN(digest->shown->len, MOST_IN_DETAIL); i++) {
        const RlScope *scope = digest->shown->pdata[i];

        if (scope != done && scope != digest->run->program)
            write_scope(document, digest, scope);
    }
}

void rl_report_summary(const RlRun *run, const RlReportOptions *options, RlTerminal terminal,
                       bool brief, GString *out)
{
    g_autoptr(RlDigest) digest = rl_digest_new(run, &options->chart.selection);
    RlDocument document = {RL_FORMAT_TERMINAL, terminal, out};

    write_scope(&document, digest, digest->lead);
    if (options->chart.selection.patterns)
        write_other_scopes(&document, digest, digest->lead);
    else if (digest->lead != run->program)
        write_scope(&document, digest, run->program);
    if (!brief && digest->lead->flops.value > 0) {
        g_autoptr(RlChart) chart =
            rl_chart_of_sources(&(RlChartSource){.run = run}, 1, &options->chart);

        rl_document_gap(&document);
        rl_draw_terminal(chart, terminal, out);
    }
    rl_outline_write(&document, digest, brief ? BRIEF_LOOPS : FULL_LOOPS);
    rl_section_ranks(&document, run, brief ? BRIEF_RANKS : FULL_RANKS);
    rl_section_advice(&document, digest, brief ? BRIEF_ADVICE : FULL_ADVICE);
    rl_section_method(&document, run, false);
    rl_section_warnings(&document, digest);
}

void rl_report_markdown(const RlRun *run, const RlReportOptions *options, const char *picture,
                        GString *out)
{
    g_autoptr(RlDigest) digest = rl_digest_new(run, &options->chart.selection);
    g_autofree char *link = g_uri_escape_string(picture, NULL, FALSE);
    RlDocument document = {RL_FORMAT_MARKDOWN, .out = out};

    rl_section_verdict(&document, digest, digest->lead);
    rl_section_warnings(&document, digest);
    rl_document_gap(&document);
    g_string_append_printf(out, "![Roofline chart](%s)\n", link);
    rl_outline_write(&document, digest, FULL_LOOPS);
    rl_section_advice(&document, digest, FULL_ADVICE);
    rl_document_heading(&document, "In detail");
    write_other_scopes(&document, digest, NULL);
    write_scope(&document, digest, run->program);
    rl_section_ranks(&document, run, FULL_RANKS);
    rl_section_machine(&document, run);
    rl_section_method(&document, run, true);
}
