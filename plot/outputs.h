/* outputs.h: what every measurement leaves behind: its chart, its page and its summary.
 * Any figure of the run may be unknown, and its machine may be NULL; `program` must be set. */
#pragma once

#include "model/run.h"

/* Loads the fonts, which is most of the time that a first chart takes. Optional. Safe on any
 * thread, also beside the calls below. It opens files and starts threads of its own, so call it
 * only once the measured program has been forked. */
void rl_outputs_warm_up(void);

/* Writes roofline.svg and report.html into `folder`, which exists. Each appears whole or not at
 * all. */
bool rl_outputs_write(const RlRun *run, const char *folder, GError **error);

/* The terminal summary, verdict first, with the run's warnings; it ends in a line feed. Its width
 * and colour suit the file descriptor `destination`. The caller prints and frees it. */
char *rl_outputs_summary(const RlRun *run, int destination);
