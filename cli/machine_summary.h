/* machine_summary.h: a machine's roofs, for the terminal. */
#pragma once

#include "model/machine.h"

/* The highest roofs first, then all of them for one thread. The caller frees the text. */
char *rl_cli_machine_summary(const RlMachine *machine);
