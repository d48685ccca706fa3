#include "measure/instrument/runtime/exec_plan.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "measure/instrument/runtime/system.h"

enum {
    HEAD_BYTES = 256,
    MAX_SCRIPTS = 5,
    DISGUISE = 0x80,
    SLOT_BIAS = 20000,    /* gives every slot's number five digits */
    HANDOVER_BYTES = 128, /* without the name */
};

static const char handover_name[] = "ROOFLINE_HANDOVER=";
static const char *const steering_prefixes[] = {"LD_", "GLIBC_TUNABLES=", "MALLOC_"};

/* The #! lines that were followed, and the words that they put before the script's name. */
typedef struct {
    char heads[MAX_SCRIPTS + 1][HEAD_BYTES + 1];
    char *words[2 * MAX_SCRIPTS]; /* last first */
    int word_count;
} Scripts;

static bool steers_the_runtime(const char *variable, int disguise)
{
    for (size_t i = 0; i < RL_COUNT_OF(steering_prefixes); i++) {
        const char *prefix = steering_prefixes[i];

        if ((uint8_t)variable[0] == (prefix[0] | disguise) &&
            strncmp(variable + 1, prefix + 1, strlen(prefix) - 1) == 0)
            return true;
    }
    return false;
}

static char *put_text(char *to, const char *text)
{
    size_t length = strlen(text);

    memcpy(to, text, length + 1);
    return to + length;
}

static bool is_blank(char character)
{
    return character == ' ' || character == '\t';
}

/* Returns the interpreter, or NULL. All that follows it on the line is one argument. */
static char *read_script_line(char *line, Scripts *scripts)
{
    char *end = line;

    while (*end && *end != '\n')
        end++;
    while (end > line && is_blank(end[-1]))
        end--;
    *end = '\0';
    while (is_blank(*line))
        line++;

    char *argument = line;
    while (*argument && !is_blank(*argument))
        argument++;
    while (is_blank(*argument))
        *argument++ = '\0';
    if (*argument)
        scripts->words[scripts->word_count++] = argument;
    scripts->words[scripts->word_count++] = line;
    return *line ? line : NULL;
}

void rl_elf_interpreter(int file, char path[RL_PATH_BYTES])
{
    Elf64_Ehdr header = {0};
    Elf64_Phdr segment = {0};

    path[0] = '\0';
    RL_SYSTEM(SYS_pread64, file, &header, sizeof header, 0);
    for (unsigned i = 0; i < header.e_phnum && segment.p_type != PT_INTERP; i++)
        RL_SYSTEM(SYS_pread64, file, &segment, sizeof segment, header.e_phoff + i * sizeof segment);
    if (segment.p_type == PT_INTERP && segment.p_filesz < RL_PATH_BYTES) {
        long length = RL_SYSTEM(SYS_pread64, file, path, segment.p_filesz, segment.p_offset);

        path[rl_failed(length) ? 0 : length] = '\0';
    }
}

static bool gains_privileges(int file, const struct stat *status)
{
    if (RL_SYSTEM(SYS_prctl, PR_GET_NO_NEW_PRIVS) == 1)
        return false;
    long user = RL_SYSTEM(SYS_geteuid);
    return ((status->st_mode & S_ISUID) && status->st_uid != user) ||
           ((status->st_mode & S_ISGID) && status->st_gid != RL_SYSTEM(SYS_getegid)) ||
           (user != 0 && RL_SYSTEM(SYS_fgetxattr, file, "security.capability") > 0);
}

static void judge_elf(RlExecPlan *plan, int file, const char *head, const struct stat *status)
{
    Elf64_Ehdr header;
    char interpreter[RL_PATH_BYTES];

    memcpy(&header, head, sizeof header);
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != RL_ELF_MACHINE) {
        plan->notice = RL_NOTICE_FOREIGN;
    } else if ((header.e_type != ET_EXEC && header.e_type != ET_DYN) || header.e_phnum == 0 ||
               header.e_phentsize != sizeof(Elf64_Phdr) ||
               header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr) > (size_t)status->st_size) {
        plan->error = ELIBBAD;
    } else if (gains_privileges(file, status)) {
        plan->notice = RL_NOTICE_PRIVILEGED;
    } else {
        rl_elf_interpreter(file, interpreter);
#ifdef RL_EMULATED /* qemu-user finds it in its own folder for open, but not for faccessat */
        interpreter[0] = '\0';
#endif
        if (interpreter[0])
            plan->error = -RL_SYSTEM(SYS_faccessat, AT_FDCWD, interpreter, X_OK);
    }
}

/* Returns the open file, or -1 with the plan's error or notice set. */
static int open_executable(RlExecPlan *plan, const char *path, int flags, struct stat *status)
{
    long result = RL_SYSTEM(SYS_newfstatat, AT_FDCWD, path, status, flags & AT_SYMLINK_NOFOLLOW);

    if (result == 0)
        result =
            S_ISREG(status->st_mode) ? RL_SYSTEM(SYS_faccessat, AT_FDCWD, path, X_OK) : -EACCES;
    if (result != 0) {
        plan->error = -result;
        return -1;
    }
    result = RL_SYSTEM(SYS_openat, AT_FDCWD, path, O_RDONLY);
    if (!rl_failed(result))
        return result;
    plan->notice = result == -EACCES ? RL_NOTICE_UNREADABLE : RL_NOTICE_CUT_OFF;
    return -1;
}

static void open_program(RlExecPlan *plan, const char *path, int flags, Scripts *scripts)
{
    for (int depth = 0; !plan->error && !plan->notice; depth++) {
        struct stat status = {0};
        char *head = scripts->heads[depth];
        int file = open_executable(plan, path, depth ? 0 : flags, &status);

        if (file < 0)
            return;
        RL_SYSTEM(SYS_pread64, file, head, HEAD_BYTES, 0);
        if (strncmp(head, ELFMAG, SELFMAG) == 0) {
            judge_elf(plan, file, head, &status);
            if (!plan->error && !plan->notice) {
                plan->program_file = file;
                return;
            }
        } else if (depth == MAX_SCRIPTS) {
            plan->error = ELOOP;
        } else {
            path = strncmp(head, "#!", 2) == 0 ? read_script_line(head + 2, scripts) : NULL;
            plan->error = path ? 0 : ENOEXEC;
        }
        RL_SYSTEM(SYS_close, file);
    }
}

static size_t count_words(char *const *words)
{
    size_t count = 0;

    while (words && words[count])
        count++;
    return count;
}

static char *plan_arguments(char **planned, char *text, const Scripts *scripts, const char *name,
                            char *const *argv)
{
    size_t count = count_words(argv);

    for (int i = scripts->word_count - 1; i >= 0; i--) {
        *planned++ = text;
        text = put_text(text, scripts->words[i]) + 1;
    }
    *planned++ = text;
    text = put_text(text, scripts->word_count ? name : "") + 1;
    if (!scripts->word_count && count)
        planned[-1] = argv[0];
    for (size_t i = 1; i < count; i++)
        *planned++ = argv[i];
    return text;
}

void rl_exec_plan_set_previous_slot(RlExecPlan *plan, int slot)
{
    *rl_put_number(plan->slot_digits, slot + SLOT_BIAS, 10) = ':';
}

static void plan_environment(RlExecPlan *plan, char *text, char *const *environment,
                             const RlHandover *handover)
{
    char **planned = plan->environment;

    for (; environment && *environment; environment++) {
        *planned++ = *environment;
        if (steers_the_runtime(*environment, 0)) {
            planned[-1] = text;
            text = put_text(text, *environment) + 1;
            *planned[-1] |= (char)DISGUISE;
        }
    }
    const uint64_t numbers[] = {handover->previous_slot + SLOT_BIAS, handover->session,
                                handover->program_file, handover->limit_padding[0],
                                handover->limit_padding[1]};
    *planned = text;
    plan->slot_digits = text = put_text(text, handover_name);
    for (size_t i = 0; i < RL_COUNT_OF(numbers); i++)
        text = put_text(rl_put_number(text, numbers[i], 10), ":");
    put_text(text, handover->name);
}

void rl_exec_plan(RlExecPlan *plan, int directory, const char *path, int flags, char *const *argv,
                  char *const *environment, RlHandover handover)
{
    Scripts scripts = {0};
    char through_directory[RL_PATH_BYTES + 32];

    *plan = (RlExecPlan){.program_file = -1};
    if (directory != AT_FDCWD && path[0] != '/' && strlen(path) < RL_PATH_BYTES) {
        char *end = rl_put_number(put_text(through_directory, "/dev/fd/"), directory, 10);

        put_text(put_text(end, path[0] ? "/" : ""), path);
        flags = path[0] ? flags : 0;
        path = through_directory;
    }
    open_program(plan, path, flags, &scripts);
    if (plan->program_file < 0)
        return;

    handover.program_file = plan->program_file;
    handover.name = handover.name ? handover.name : path;
    size_t arguments = count_words(argv) + scripts.word_count + 2;
    size_t pointers = arguments + count_words(environment) + 2;
    plan->memory_bytes =
        pointers * sizeof(char *) + sizeof scripts + 2 * strlen(handover.name) + HANDOVER_BYTES;
    for (char *const *variable = environment; variable && *variable; variable++)
        plan->memory_bytes += steers_the_runtime(*variable, 0) ? strlen(*variable) + 1 : 0;
    plan->memory = rl_reserve(plan->memory_bytes);
    if (!plan->memory) {
        plan->notice = RL_NOTICE_CUT_OFF;
        return;
    }
    plan->argv = plan->memory;
    plan->environment = plan->argv + arguments;
    char *text = (char *)(plan->argv + pointers);
    text = plan_arguments(plan->argv, text, &scripts, handover.name, argv);
    plan_environment(plan, text, environment, &handover);
}

void rl_exec_plan_free(RlExecPlan *plan)
{
    if (plan->memory)
        RL_SYSTEM(SYS_munmap, plan->memory, plan->memory_bytes);
    plan->memory = NULL;
}

bool rl_exec_take_handover(char **environment, RlHandover *handover)
{
    size_t count = count_words(environment);

    if (!count || strncmp(environment[count - 1], handover_name, sizeof handover_name - 1) != 0)
        return false;
    const char *text = environment[count - 1] + sizeof handover_name - 1;
    handover->previous_slot = (int)rl_take_number(&text, 10) - SLOT_BIAS;
    handover->session = rl_take_number(&text, 10);
    handover->program_file = rl_take_number(&text, 10);
    for (size_t i = 0; i < RL_COUNT_OF(handover->limit_padding); i++)
        handover->limit_padding[i] = rl_take_number(&text, 10);
    handover->name = text;

    environment[count - 1] = NULL;
    for (; *environment; environment++) {
        if (steers_the_runtime(*environment, DISGUISE))
            **environment &= ~DISGUISE;
    }
    return true;
}
