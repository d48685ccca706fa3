#include "model/error.h"

bool rl_fail(GError **error, RlErrorCode code, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(RL_ERROR, code, format, arguments));
    va_end(arguments);
    return false;
}
