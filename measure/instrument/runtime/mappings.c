#include "measure/instrument/runtime/mappings.h"

#include <fcntl.h>
#include <string.h>

#include "measure/instrument/runtime/code_cache.h"
#include "measure/instrument/runtime/cpu.h"
#include "measure/instrument/runtime/image.h"

enum { MAX_MAPPINGS = 4096, READ_BYTES = 2048 };

#ifdef RL_EMULATED /* qemu-user shows the program's own view under this name alone */
static const char maps_path[] = "/proc/self/maps";
#else
static const char maps_path[] = "/proc/thread-self/maps";
#endif

static RlMapping known[MAX_MAPPINGS];
static uint32_t known_count, logged_count;

typedef struct {
    uint64_t start, end, file_offset, inode;
    bool executable, changeable;
    const char *path;
} Line;

typedef struct {
    long file;
    char text[READ_BYTES + RL_PATH_BYTES + 256];
    size_t next, filled;
} Reader;

static char *read_line(Reader *reader)
{
    for (size_t end = reader->next;; end++) {
        if (end == reader->filled) {
            end = reader->filled -= reader->next;
            memmove(reader->text, reader->text + reader->next, reader->filled);
            reader->next = 0;
            long count = RL_SYSTEM(SYS_read, reader->file, reader->text + end,
                                   RL_MIN(READ_BYTES, sizeof reader->text - end));
            if (count <= 0)
                return NULL;
            reader->filled += count;
        }
        if (reader->text[end] == '\n') {
            char *line = reader->text + reader->next;

            reader->text[end] = '\0';
            reader->next = end + 1;
            return line;
        }
    }
}

/* "start-end rwxp offset major:minor inode   path" */
static Line parse_line(const char *text)
{
    Line line = {.start = rl_take_number(&text, 16)};

    line.end = rl_take_number(&text, 16);
    line.executable = text[2] == 'x';
    line.changeable = text[1] == 'w' || text[3] == 's';
    text += 5;
    line.file_offset = rl_take_number(&text, 16);
    rl_take_number(&text, 16);
    rl_take_number(&text, 16);
    line.inode = rl_take_number(&text, 10);
    while (*text == ' ')
        text++;
    line.path = text;
    return line;
}

static RlMapping *remember(const Line *line, uint64_t address)
{
    RlMappingRecord *record = rl_image_next_record();
    size_t path_bytes = strlen(line->path) + 1;

    *record = (RlMappingRecord){.start = line->start,
                                .end = line->end,
                                .file_offset = line->file_offset,
                                .inode = line->inode,
                                .first_address = address};
    memcpy(record->path, line->path, path_bytes);
    rl_image_add_record(RL_RECORD_MAPPING, sizeof *record + path_bytes);

    rl_mappings_forget(line->start, line->end);
    if (known_count >= MAX_MAPPINGS - 1) {
        rl_code_discard(0, UINT64_MAX);
        known_count = 0;
    }
    known[known_count] =
        (RlMapping){line->start, line->end, line->end, logged_count++, line->changeable};
    return &known[known_count++];
}

/* Without /proc, or a free descriptor to read it with, whatever can be read is taken for code. */
static const RlMapping *assume_mapping(uint64_t address)
{
    uint64_t page = address / RL_PAGE_BYTES * RL_PAGE_BYTES;
    char byte;

    if (!rl_cpu_copy(&byte, (const void *)page, 1))
        return NULL;
    return remember(&(Line){page, page + RL_PAGE_BYTES, .changeable = true, .path = ""}, address);
}

static const RlMapping *discover(uint64_t address, bool *mapped)
{
    static Reader reader;
    RlMapping *found = NULL;

    reader.next = reader.filled = 0;
    reader.file = RL_SYSTEM(SYS_openat, AT_FDCWD, maps_path, O_RDONLY | O_CLOEXEC);
    if (rl_failed(reader.file))
        return assume_mapping(address);
    for (const char *text; (text = read_line(&reader));) {
        Line line = parse_line(text);

        if (line.start > address)
            break;
        if (address < line.end) {
            *mapped = true;
            found = line.executable ? remember(&line, address) : NULL;
        }
    }
    RL_SYSTEM(SYS_close, reader.file);
    return found;
}

const RlMapping *rl_mapping_at(uint64_t address, bool *mapped)
{
    static uint32_t last;

    for (uint32_t tried = 0; tried < known_count; tried++, last++) {
        last = last < known_count ? last : 0;
        if (address >= known[last].start && address < known[last].end)
            return &known[last];
    }
    *mapped = false;
    return discover(address, mapped);
}

bool rl_mappings_forget(uint64_t start, uint64_t end)
{
    bool any = false;

    for (uint32_t i = known_count; i-- > 0;) {
        RlMapping *mapping = &known[i];

        if (start >= mapping->end || end <= mapping->start)
            continue;
        any = true;
        if (end < mapping->end && known_count == MAX_MAPPINGS) {
            rl_code_discard(end, mapping->end);
        } else if (end < mapping->end) {
            known[known_count] = *mapping;
            known[known_count++].start = end;
        }
        if (start > mapping->start)
            mapping->end = mapping->readable_end = start;
        else
            *mapping = known[--known_count];
    }
    return any;
}
