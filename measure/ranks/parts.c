#include "measure/ranks/parts.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "measure/ranks/launchers.h"
#include "model/merge.h"
#include "model/run_json.h"

enum { GROUP = 16, MOST_NAMED_RANKS = 8 };

/* A checkpoint is saved only if those of all ranks would take a small part of the free space. */
static const double least_free_bytes = 16 << 20, free_bytes_for_each_scope = 16 << 10;

char *rl_parts_path(const char *result_folder)
{
    return g_build_filename(result_folder, ".parts", NULL);
}

/* Of the ranks from `first` to before `first + span`. */
static char *part_path(const char *parts, int first, int span, const char *ending)
{
    return g_strdup_printf("%s/%d+%d.%s", parts, first, span, ending);
}

static bool part_exists(const char *parts, int first, int span)
{
    g_autofree char *path = part_path(parts, first, span, "json");

    return access(path, F_OK) == 0;
}

static void remove_part(const char *parts, int first, int span, const char *ending)
{
    g_autofree char *path = part_path(parts, first, span, ending);

    unlink(path);
}

bool rl_parts_create(const char *parts, int size)
{
    g_autofree char *path = g_build_filename(parts, "size", NULL);
    g_autofree char *text = g_strdup_printf("%d\n", size);

    if (mkdir(parts, 0700) != 0)
        return false;
    if (size == 1 || rl_file_save(path, text, strlen(text), NULL))
        return true;
    rmdir(parts);
    errno = ENOSPC;
    return false;
}

/* 0 if the parts are not a job's. */
static int size_of_job(const char *parts)
{
    g_autofree char *path = g_build_filename(parts, "size", NULL);
    g_autofree char *text = NULL;
    guint64 size = 0;

    if (g_file_get_contents(path, &text, NULL, NULL))
        g_ascii_string_to_unsigned(g_strchomp(text), 10, 1, RL_MAX_RANKS, &size, NULL);
    return (int)size;
}

bool rl_parts_hold_counts(const char *parts)
{
    g_autoptr(GDir) entries = g_dir_open(parts, 0, NULL);

    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        if (g_str_has_suffix(name, ".json") || g_str_has_suffix(name, ".checkpoint"))
            return true;
    }
    return false;
}

void rl_parts_remove(const char *parts)
{
    g_autofree char *aside = g_strconcat(parts, "-removed", NULL);
    const char *path = rename(parts, aside) == 0 ? aside : parts;
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    g_autoptr(GDir) entries = folder >= 0 ? g_dir_open(path, 0, NULL) : NULL;

    for (const char *name; entries && (name = g_dir_read_name(entries));)
        unlinkat(folder, name, 0);
    if (folder >= 0)
        close(folder);
    rmdir(path);
}

void rl_parts_save_checkpoint(const char *parts, int rank, int size, const RlRun *run)
{
    g_autofree char *path = part_path(parts, rank, 1, "checkpoint");
    double scopes = (double)size * (run->regions->len + run->functions->len + run->loops->len);
    struct statvfs disk;

    if (statvfs(parts, &disk) == 0 && (double)disk.f_bavail * (double)disk.f_frsize >
                                          least_free_bytes + free_bytes_for_each_scope * scopes)
        rl_run_save(run, path, NULL);
}

bool rl_parts_save(const char *parts, int rank, const RlRun *run, GError **error)
{
    g_autofree char *path = part_path(parts, rank, 1, "json");

    if (!rl_run_save(run, path, error))
        return false;
    remove_part(parts, rank, 1, "checkpoint");
    return true;
}

typedef struct {
    const char *parts;
    int size;
    RlMerger *merger;
    GError *damage; /* the first */
} Reading;

static bool read_part(Reading *reading, int first, int span, const char *ending)
{
    g_autofree char *path = part_path(reading->parts, first, span, ending);
    RlRun *part = access(path, F_OK) == 0
                      ? rl_run_load(path, reading->damage ? NULL : &reading->damage)
                      : NULL;

    if (part)
        rl_merger_add(reading->merger, part);
    return part != NULL;
}

static void read_group(Reading *reading, int first, int span)
{
    if (read_part(reading, first, span, "json"))
        return;
    if (span == 1)
        read_part(reading, first, span, "checkpoint");
    for (int at = first; span > 1 && at < MIN(first + span, reading->size); at += span / GROUP)
        read_group(reading, at, span / GROUP);
}

static bool fold_group(const char *parts, int first, int span, int size)
{
    g_autofree char *claim = part_path(parts, first, span, "claim");
    g_autofree char *path = part_path(parts, first, span, "json");
    int end = MIN(first + span, size), step = span / GROUP;

    for (int at = first; at < end; at += step) {
        if (!part_exists(parts, at, step))
            return false;
    }
    if (symlink("claimed", claim) != 0)
        return false;

    g_autoptr(RlMerger) merger = rl_merger_new();
    Reading reading = {parts, size, merger};

    read_group(&reading, first, span);
    g_autoptr(GError) damage = reading.damage;
    g_autoptr(RlRun) sum = rl_merger_finish(merger);
    if (damage || !sum || !rl_run_save(sum, path, NULL))
        return false;
    for (int at = first; at < end; at += step)
        remove_part(parts, at, step, "json");
    return true;
}

void rl_parts_fold(const char *parts, int rank, int size)
{
    for (int span = GROUP; span < size && fold_group(parts, rank / span * span, span, size);)
        span *= GROUP;
}

static void warn_of_incomplete_ranks(RlRun *run)
{
    g_autoptr(GString) numbers = g_string_new(NULL);
    int count = 0, silent = 0;

    for (guint i = 0; i < run->ranks->len; i++) {
        const RlRank *rank = &g_array_index(run->ranks, RlRank, i);

        silent += !rank->host;
        if (!rank->complete && count++ < MOST_NAMED_RANKS)
            g_string_append_printf(numbers, "%s%d", numbers->len ? ", " : "", rank->rank);
    }
    if (count == 0)
        return;
    run->partial = true;
    if (run->exit_status == 0)
        run->exit_status = -1;
    rl_run_say(run->warnings,
               "%d of %u ranks died or had not ended (%s%s), so some of the job's work is missing",
               count, run->ranks->len, numbers->str, count > MOST_NAMED_RANKS ? "..." : "");
    if (silent)
        rl_run_say(run->warnings,
                   "%d of those saved nothing here\n  fix: unless they were killed early, start "
                   "every rank under 'roofline run', with one -o on a file system that all share",
                   silent);
}

RlRun *rl_parts_merge(const char *parts, GError **error)
{
    g_autoptr(RlMerger) merger = rl_merger_new();
    Reading reading = {parts, size_of_job(parts), merger};
    int span = 1;

    while (span < reading.size)
        span *= GROUP;
    read_group(&reading, 0, span);

    g_autoptr(GError) damage = reading.damage;
    RlRun *run = rl_merger_finish(merger);

    if (!run && damage) {
        g_propagate_error(error, g_steal_pointer(&damage));
    } else if (!run) {
        rl_fail(error, RL_ERROR_INPUT,
                "'%s' holds no counts: the run ended before it could save any\n  fix: run it again",
                parts);
    } else {
        rl_run_complete_ranks(run, reading.size);
        warn_of_incomplete_ranks(run);
        if (damage)
            rl_run_say(run->warnings, "%.*s", (int)strcspn(damage->message, "\n"), damage->message);
    }
    return run;
}

char *rl_parts_recover(const char *parts, GError **error)
{
    g_autofree char *only = part_path(parts, 0, 1, "checkpoint");

    if (!size_of_job(parts) && access(only, F_OK) == 0)
        return g_steal_pointer(&only);

    g_autofree char *path = g_build_filename(parts, "recovered.json", NULL);
    g_autoptr(RlRun) run = rl_parts_merge(parts, error);

    return run && rl_run_save(run, path, error) ? g_steal_pointer(&path) : NULL;
}
