/* relay.h: makes signals and job control treat us and the measured command as one process.
 * What is sent to us goes to the command, and we stop when it does. One command at a time. */
#pragma once

#include <sys/types.h>

void rl_relay_start(pid_t command);

/* Returns once the command has ended, and leaves it to be reaped. For a moment longer, signals that
 * would end us are dropped: a scheduler sends one to each process, and people press Ctrl-C twice.
 */
void rl_relay_until_end(void);
