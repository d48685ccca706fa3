/* error.h: the one error domain. A message gives the cause, then "\n  fix: " and what to do. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define RL_ERROR (g_quark_from_static_string("roofline"))

typedef enum {
    RL_ERROR_USAGE,          /* the command line is wrong */
    RL_ERROR_INPUT,          /* a file is damaged, of the wrong kind or past a limit */
    RL_ERROR_SYSTEM,         /* the system refused something */
    RL_ERROR_UNSUPPORTED,    /* this machine cannot do it */
    RL_ERROR_NOT_FOUND,      /* the program to measure does not exist */
    RL_ERROR_CANNOT_EXECUTE, /* it exists, and cannot be started */
} RlErrorCode;

/* g_set_error in our domain. Returns false, so that a caller can fail in one statement. */
bool rl_fail(GError **error, RlErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);
