/* sections.h: the parts that the summary, the Markdown report and the page are made of.
 * A part that has nothing to say writes nothing. */
#pragma once

#include "plot/report/digest.h"
#include "plot/report/document.h"

/* The scope's name and place, and its verdict. */
void rl_section_verdict(RlDocument *document, const RlDigest *digest, const RlScope *scope);
/* The partial mark, a failed exit, points above a roof, unmeasured programs and other warnings. */
void rl_section_warnings(RlDocument *document, const RlDigest *digest);
void rl_section_advice(RlDocument *document, const RlDigest *digest, guint most);
/* With more ranks than `most`, those that are slowest or incomplete. */
void rl_section_ranks(RlDocument *document, const RlRun *run, guint most);
void rl_section_machine(RlDocument *document, const RlRun *run);
/* The run's notes; with `in_full`, under a heading and with what is counted. */
void rl_section_method(RlDocument *document, const RlRun *run, bool in_full);
