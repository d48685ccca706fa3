#include <stdio.h>

#include "cli/command.h"
#include "model/text.h"

static void say(const char *prefix, const char *format, va_list arguments)
{
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    g_autofree char *text = rl_text_printable(raw, true);

    fprintf(stderr, "roofline: %s%s\n", prefix, text);
}

void rl_cli_warn(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    say("warning: ", format, arguments);
    va_end(arguments);
}

void rl_cli_inform(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    say("", format, arguments);
    va_end(arguments);
}
