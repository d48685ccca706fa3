#include "cli/result_choice.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/command.h"
#include "measure/ranks/parts.h"
#include "model/run_json.h"
#include "plot/outputs.h"

#define RESULTS RL_RESULTS_FOLDER
#define RUN_FILE "run.json"

static const char *const result_files[] = {RUN_FILE, "roofline.svg", "report.html"};

struct RlResultFolder {
    char *path, *program;
    GPtrArray *created; /* paths of folders, outermost first */
    int lock;           /* the folder itself; the kernel ends the claim if we are killed */
    bool replaces;
};

/* The folder, be its run finished or not. */
static char *find_newest(GError **error)
{
    g_autoptr(GDir) results = g_dir_open(RESULTS, 0, NULL);
    char *newest = NULL;
    int64_t newest_ns = 0;

    for (const char *name; results && (name = g_dir_read_name(results));) {
        g_autofree char *path = g_build_filename(RESULTS, name, NULL);
        g_autofree char *file = g_build_filename(path, RUN_FILE, NULL);
        g_autofree char *parts = rl_parts_path(path);
        struct stat status;

        if (stat(file, &status) != 0 && !(rl_parts_hold_counts(parts) && stat(parts, &status) == 0))
            continue;
        int64_t ns = status.st_mtim.tv_sec * INT64_C(1000000000) + status.st_mtim.tv_nsec;
        if (!newest || ns > newest_ns || (ns == newest_ns && strverscmp(path, newest) > 0)) {
            g_free(newest);
            newest = g_steal_pointer(&path);
            newest_ns = ns;
        }
    }
    if (!newest)
        rl_fail(error, RL_ERROR_INPUT,
                "there is no result under ./" RESULTS "/\n  fix: measure a program with 'roofline "
                "run -- ./app', or name a result's folder");
    return newest;
}

char *rl_result_find(const char *word, GError **error)
{
    g_autofree char *newest = word ? NULL : find_newest(error);

    if (!word && !(word = newest))
        return NULL;

    bool is_folder = g_file_test(word, G_FILE_TEST_IS_DIR);
    g_autofree char *path = g_build_filename(word, is_folder ? RUN_FILE : NULL, NULL);
    g_autofree char *parts = rl_parts_path(word);
    bool has_parts = g_file_test(parts, G_FILE_TEST_IS_DIR);

    if (access(path, F_OK) == 0)
        return g_steal_pointer(&path);
    if (has_parts) {
        rl_cli_warn("the run in '%s' was killed or is still going; recovering what it saved", word);
        return rl_parts_recover(parts, error);
    }
    if (is_folder && errno == ENOENT)
        rl_fail(error, RL_ERROR_INPUT,
                "'%s' holds no " RUN_FILE "\n  fix: name the folder of one result, such as " RESULTS
                "/app-1",
                word);
    else
        rl_fail(error, RL_ERROR_INPUT,
                "cannot open '%s': %s\n  fix: name a result's folder or its " RUN_FILE, word,
                g_strerror(errno));
    return NULL;
}

RlRun *rl_result_load(const char *word, GError **error)
{
    g_autofree char *path = rl_result_find(word, error);

    return path ? rl_run_load(path, error) : NULL;
}

/* Like mkdir, with any missing parents, and remembering what it made. */
static bool make_folder(RlResultFolder *folder, const char *path)
{
    /* Another run that gives up may remove an empty parent between our two steps. */
    for (int tries = 3; mkdir(path, 0777) != 0; tries--) {
        if (errno != ENOENT || tries == 0)
            return false;

        g_autofree char *parent = g_path_get_dirname(path);
        if (strcmp(parent, path) == 0 || (!make_folder(folder, parent) && errno != EEXIST))
            return false;
    }
    g_ptr_array_add(folder->created, g_strdup(path));
    return true;
}

/* The program's name, cut down to what is easy to type in a shell. */
static char *name_prefix(const char *program)
{
    enum { MOST_CHARACTERS = 48 };
    g_autofree char *base = g_path_get_basename(program);
    g_autofree char *valid = g_utf8_make_valid(base, -1);
    GString *prefix = g_string_new(NULL);
    const char *at = valid;

    for (int count = 0; *at && count < MOST_CHARACTERS; count++, at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        bool plain = g_unichar_isalnum(character) || (count > 0 && strchr(".+-", *at));

        g_string_append_unichar(prefix, plain ? character : '_');
    }
    return g_string_free(g_string_append_c(prefix, '-'), FALSE);
}

static bool make_numbered_folder(RlResultFolder *folder)
{
    g_autofree char *prefix = name_prefix(folder->program);
    g_autoptr(GDir) results = g_dir_open(RESULTS, 0, NULL);
    guint64 last = 0, number;
    bool made;

    for (const char *name; results && (name = g_dir_read_name(results));) {
        if (g_str_has_prefix(name, prefix) &&
            g_ascii_string_to_unsigned(name + strlen(prefix), 10, 0, G_MAXINT64, &number, NULL))
            last = MAX(last, number);
    }
    do {
        g_free(folder->path);
        folder->path = g_strdup_printf(RESULTS "/%s%" G_GUINT64_FORMAT, prefix, ++last);
        made = make_folder(folder, folder->path);
    } while (!made && errno == EEXIST);
    return made;
}

static const char *existing_result_file(const RlResultFolder *folder)
{
    for (size_t i = 0; i < G_N_ELEMENTS(result_files); i++) {
        g_autofree char *path = g_build_filename(folder->path, result_files[i], NULL);
        struct stat status;

        if (lstat(path, &status) == 0)
            return result_files[i];
    }
    return NULL;
}

/* Permissions do not tell of a full disk or a quota; writing does. */
static bool can_write(const RlResultFolder *folder)
{
    g_autofree char *path = g_build_filename(folder->path, ".roofline-XXXXXX", NULL);
    int file = g_mkstemp_full(path, O_WRONLY | O_CLOEXEC, 0600);

    if (file < 0)
        return false;
    int cause = posix_fallocate(file, 0, 1 << 16);
    close(file);
    unlink(path);
    errno = cause;
    return cause == 0;
}

static bool fail_to_write(const RlResultFolder *folder, GError **error)
{
    return rl_fail(error, RL_ERROR_SYSTEM,
                   "cannot write a result to '%s': %s\n  fix: name a folder that you can write to "
                   "with -o",
                   folder->path, g_strerror(errno));
}

static bool claim(RlResultFolder *folder, GError **error)
{
    bool exists = folder->path ? make_folder(folder, folder->path) || errno == EEXIST
                               : make_numbered_folder(folder);

    if (!exists || (folder->lock = open(folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        return fail_to_write(folder, error);
    if (flock(folder->lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        g_ptr_array_set_size(folder->created, 0);
        return rl_fail(error, RL_ERROR_USAGE,
                       "another run is about to write its result to '%s'\n  fix: name another "
                       "folder with -o, or leave -o out",
                       folder->path);
    }

    const char *existing = existing_result_file(folder);
    if (existing)
        return rl_fail(error, RL_ERROR_USAGE,
                       "'%s' already holds a %s, which is never overwritten\n  fix: name another "
                       "folder with -o, leave -o out, or remove the earlier result",
                       folder->path, existing);
    return can_write(folder) || fail_to_write(folder, error);
}

RlResultFolder *rl_result_folder_resume(const char *path, const char *program, bool replaces)
{
    RlResultFolder *folder = g_new(RlResultFolder, 1);

    *folder = (RlResultFolder){g_strdup(path), g_strdup(program),
                               g_ptr_array_new_with_free_func(g_free), -1, replaces};
    return folder;
}

RlResultFolder *rl_result_folder_claim(const char *wanted, const char *program, GError **error)
{
    g_autoptr(RlResultFolder) folder = rl_result_folder_resume(wanted, program, false);

    if (wanted && !*wanted) {
        rl_fail(error, RL_ERROR_USAGE,
                "the folder after -o is empty\n  fix: name one, or leave -o out");
        return NULL;
    }
    return claim(folder, error) ? g_steal_pointer(&folder) : NULL;
}

const char *rl_result_folder_path(const RlResultFolder *folder)
{
    return folder->path;
}

typedef struct {
    const RlRun *run;
    const char *path;
    GError *error;
} Saving;

static void *save_run(void *data)
{
    Saving *saving = data;

    rl_run_save(saving->run, saving->path, &saving->error);
    return NULL;
}

bool rl_result_folder_write(RlResultFolder *folder, const RlRun *run, GError **error)
{
    /* The measured command may have removed the folder, or written such a file itself. */
    const char *existing = folder->replaces ? NULL : existing_result_file(folder);

    if (existing) {
        g_autofree char *taken = g_steal_pointer(&folder->path);

        if (!make_numbered_folder(folder))
            return fail_to_write(folder, error);
        rl_cli_warn("'%s' now holds a %s, so this result goes to '%s'", taken, existing,
                    folder->path);
    } else if (!make_folder(folder, folder->path) && errno != EEXIST) {
        return fail_to_write(folder, error);
    }

    g_autofree char *path = g_build_filename(folder->path, RUN_FILE, NULL);
    Saving saving = {run, path};
    GThread *saver = g_thread_new("save", save_run, &saving);
    g_autoptr(GError) cause = NULL;

    rl_outputs_write(run, folder->path, &cause);
    g_thread_join(saver);
    if (!saving.error && !cause)
        return true;
    g_propagate_error(error, saving.error ? saving.error : g_steal_pointer(&cause));
    return false;
}

void rl_result_folder_free(RlResultFolder *folder)
{
    if (!folder)
        return;
    for (guint i = folder->created->len; i-- > 0;)
        rmdir(folder->created->pdata[i]);
    if (folder->lock >= 0)
        close(folder->lock);
    g_ptr_array_unref(folder->created);
    g_free(folder->path);
    g_free(folder->program);
    g_free(folder);
}
