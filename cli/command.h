/* command.h: a subcommand. cli/commands/NAME.c defines `const RlCommand rl_command_NAME`. */
#pragma once

#include "model/error.h"

enum { RL_EXIT_ERROR = 2 };

typedef struct {
    const char *name;
    const char *arguments; /* what follows the options in the usage line */
    const char *summary;   /* one line */
    const char *examples;  /* indented lines, shown by --help */
    const GOptionEntry *options;
    bool takes_command; /* options end at the first word that is not one */
    int error_status;   /* when the command line is wrong; 0 means RL_EXIT_ERROR */

    /* Gets the words that are not options. Returns the exit status; main prints `error` if set. */
    int (*execute)(int count, char **words, GError **error);
} RlCommand;

/* One message on standard error, as "roofline: warning: ..." or "roofline: ...". */
void rl_cli_warn(const char *format, ...) G_GNUC_PRINTF(1, 2);
void rl_cli_inform(const char *format, ...) G_GNUC_PRINTF(1, 2);
