#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>

#include "cli/command.h"

#define RL_COMMAND(name) extern const RlCommand rl_command_##name;
#include "cli/command_list.h"
#undef RL_COMMAND

static const RlCommand *const commands[] = {
#define RL_COMMAND(name) &rl_command_##name,
#include "cli/command_list.h"
    NULL};

static void print_help(FILE *stream)
{
    fputs("How fast your code runs against what the machine allows, and what to do about it.\n\n"
          "Usage:\n  roofline COMMAND [OPTION...]\n\nCommands:\n",
          stream);
    for (const RlCommand *const *command = commands; *command; command++)
        fprintf(stream, "  %-10s%s\n", (*command)->name, (*command)->summary);
    fputs("\nStart with:\n  roofline run -- ./app\n\n"
          "'roofline COMMAND --help' has options and examples.\n",
          stream);
}

/* Insertions, deletions and replacements that turn one word into the other. */
static size_t edit_distance(const char *from, const char *to)
{
    size_t length = strlen(to);
    g_autofree size_t *row = g_new(size_t, length + 1);

    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *from; from++) {
        size_t diagonal = row[0]++;

        for (size_t j = 1; j <= length; j++) {
            size_t replaced = diagonal + (*from != to[j - 1]);

            diagonal = row[j];
            row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

static const RlCommand *find_command(const char *word, GError **error)
{
    const RlCommand *nearest = NULL;
    size_t least = 3;

    for (const RlCommand *const *command = commands; *command; command++) {
        size_t distance = edit_distance(word, (*command)->name);

        if (distance < least) {
            least = distance;
            nearest = *command;
        }
    }
    if (least == 0)
        return nearest;
    if (nearest)
        rl_fail(error, RL_ERROR_USAGE, "'%s' is not a command\n  fix: did you mean 'roofline %s'?",
                word, nearest->name);
    else
        rl_fail(error, RL_ERROR_USAGE,
                "'%s' is not a command\n  fix: 'roofline run -- PROGRAM' measures a program, and "
                "'roofline --help' lists the commands",
                word);
    return NULL;
}

/* GLib leaves the "--" in place when a later word looks like an option. */
static int drop_separator(int count, char **words, bool only_first)
{
    for (int i = 0; i < (only_first ? MIN(count, 1) : count); i++) {
        if (strcmp(words[i], "--") == 0) {
            memmove(&words[i], &words[i + 1], (count - i) * sizeof *words);
            return count - 1;
        }
    }
    return count;
}

static int execute(const RlCommand *command, int argc, char **argv, GError **error)
{
    g_autofree char *program = g_strconcat("roofline ", command->name, NULL);
    g_autofree char *examples = g_strconcat("Examples:\n", command->examples, NULL);
    g_autoptr(GOptionContext) context = g_option_context_new(command->arguments);
    g_autoptr(GError) cause = NULL;

    g_set_prgname(program);
    g_option_context_set_summary(context, command->summary);
    g_option_context_set_description(context, examples);
    g_option_context_set_strict_posix(context, command->takes_command);
    if (command->options)
        g_option_context_add_main_entries(context, command->options, NULL);
    if (!g_option_context_parse(context, &argc, &argv, &cause)) {
        rl_fail(error, RL_ERROR_USAGE, "%s\n  fix: see '%s --help'", cause->message, program);
        return command->error_status ? command->error_status : RL_EXIT_ERROR;
    }
    int count = drop_separator(argc - 1, argv + 1, command->takes_command);
    return command->execute(count, argv + 1, error);
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    int status = 0;

    /* Only the character set: numbers are written the same way in every locale. */
    setlocale(LC_CTYPE, "");
    if (argc < 2) {
        print_help(stderr);
        return RL_EXIT_ERROR;
    }
    if (argc == 3 && strcmp(argv[1], "help") == 0) {
        argv[1] = argv[2];
        argv[2] = "--help";
    }
    if (g_strv_contains((const char *[]){"--help", "-h", "help", NULL}, argv[1])) {
        print_help(stdout);
    } else if (strcmp(argv[1], "--version") == 0) {
        puts("roofline " RL_VERSION);
    } else {
        const RlCommand *command = find_command(argv[1], &error);

        status = command ? execute(command, argc - 1, argv + 1, &error) : RL_EXIT_ERROR;
    }
    if (!error && (fflush(stdout) != 0 || ferror(stdout))) {
        rl_fail(&error, RL_ERROR_SYSTEM, "cannot write to standard output: %s", g_strerror(errno));
        status = RL_EXIT_ERROR;
    }
    if (error)
        rl_cli_inform("error: %s", error->message);
    return status;
}
