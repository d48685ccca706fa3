#include "measure/instrument/collector/atlas.h"

#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "measure/isa/memo.h"

enum { CHUNK_BYTES = 1 << 18, FIRST_INDEX_SIZE = 1 << 12 };

/* A file with what we need to fill it. */
typedef struct {
    RlCodeFile file;
    uint32_t *index; /* 1 + a place in `sites`, by address, with open addressing */
    uint32_t index_size;
    const RlPiece *last_piece;
    RlRoutine *last_routine;
} Shelf;

typedef struct {
    const RlInstruction *does;
    int64_t target_distance;
} Decoded;

struct RlAtlas {
    GPtrArray *files, *routines, *chunks;
    GHashTable *files_by_identity, *routines_by_function, *descriptions;
    size_t chunk_used;
    RlMemo memo;
    Decoded remembered[RL_MEMO_PLACES];
};

static uint32_t hash_bytes(const uint8_t *bytes, size_t count)
{
    uint32_t hash = 2166136261U;

    while (count--)
        hash = (hash ^ *bytes++) * 16777619U;
    return hash;
}

/* Descriptions are compared as words. Padding that differs costs a second copy, and no more. */
static guint hash_description(const void *description)
{
    uint64_t words[sizeof(RlInstruction) / 8], hash = 0;

    memcpy(words, description, sizeof words);
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        hash = (hash ^ hash >> 32 ^ words[i]) * 0x9e3779b97f4a7c15ULL;
    return hash >> 32;
}

static gboolean descriptions_equal(const void *first, const void *second)
{
    return memcmp(first, second, sizeof(RlInstruction)) == 0;
}

static void free_shelf(void *data)
{
    Shelf *shelf = data;

    rl_module_free(shelf->file.module);
    g_ptr_array_unref(shelf->file.sites);
    g_free(shelf->index);
    g_free(shelf);
}

static void clear_routine(void *data)
{
    RlRoutine *routine = data;

    if (routine->stints)
        g_array_unref(routine->stints);
}

RlAtlas *rl_atlas_new(void)
{
    RlAtlas *atlas = g_new(RlAtlas, 1);

    *atlas = (RlAtlas){
        .files = g_ptr_array_new_with_free_func(free_shelf),
        .routines = g_ptr_array_new_with_free_func(clear_routine),
        .chunks = g_ptr_array_new_with_free_func(g_free),
        .files_by_identity = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .routines_by_function = g_hash_table_new(NULL, NULL),
        .descriptions = g_hash_table_new(hash_description, descriptions_equal),
        .chunk_used = CHUNK_BYTES,
    };
    return atlas;
}

void rl_atlas_free(RlAtlas *atlas)
{
    if (!atlas)
        return;
    g_hash_table_unref(atlas->files_by_identity);
    g_hash_table_unref(atlas->routines_by_function);
    g_hash_table_unref(atlas->descriptions);
    g_ptr_array_unref(atlas->routines);
    g_ptr_array_unref(atlas->files);
    g_ptr_array_unref(atlas->chunks);
    g_free(atlas);
}

void *rl_atlas_allocate(RlAtlas *atlas, size_t bytes)
{
    bytes = (bytes + 7) / 8 * 8;
    if (atlas->chunk_used + bytes > CHUNK_BYTES) {
        g_ptr_array_add(atlas->chunks, g_malloc0(CHUNK_BYTES));
        atlas->chunk_used = 0;
    }
    atlas->chunk_used += bytes;
    return (char *)atlas->chunks->pdata[atlas->chunks->len - 1] + atlas->chunk_used - bytes;
}

GPtrArray *rl_atlas_files(const RlAtlas *atlas)
{
    return atlas->files;
}

GPtrArray *rl_atlas_routines(const RlAtlas *atlas)
{
    return atlas->routines;
}

/* Takes `identity` and `module`. */
static RlCodeFile *add_file(RlAtlas *atlas, char *identity, RlModule *module)
{
    Shelf *shelf = NULL;

    if (module) {
        g_autofree char *name = g_path_get_basename(rl_module_path(module));

        shelf = g_new0(Shelf, 1);
        shelf->file.module = module;
        shelf->file.is_linker = g_str_has_prefix(name, "ld-");
        shelf->file.sites = g_ptr_array_new();
        shelf->index_size = FIRST_INDEX_SIZE;
        shelf->index = g_new0(uint32_t, shelf->index_size);
        g_ptr_array_add(atlas->files, shelf);
    }
    g_hash_table_insert(atlas->files_by_identity, identity, shelf);
    return (RlCodeFile *)shelf;
}

/* NULL unless the path still leads to the ELF file that was mapped. */
static RlCodeFile *find_elf_file(RlAtlas *atlas, const RlMappingRecord *mapping, const char *path)
{
    const void *own_vdso = (const void *)getauxval(AT_SYSINFO_EHDR);
    bool is_vdso = own_vdso && strcmp(path, "[vdso]") == 0;
    struct stat status = {0};
    void *known;

    if (!is_vdso && (path[0] != '/' || stat(path, &status) != 0 || !S_ISREG(status.st_mode)))
        return NULL;
    char *identity = g_strdup_printf("%s %" G_GUINT64_FORMAT " %ld.%ld", path, mapping->inode,
                                     (long)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
    if (g_hash_table_lookup_extended(atlas->files_by_identity, identity, NULL, &known)) {
        g_free(identity);
        return known;
    }
    if (!is_vdso)
        return add_file(atlas, identity, rl_module_open(path, NULL));

    /* Every process has the same one as we do, and its section headers come last. */
    const Elf64_Ehdr *header = own_vdso;
    return add_file(atlas, identity,
                    rl_module_open_image(path, header,
                                         header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr),
                                         NULL));
}

RlCodeFile *rl_atlas_file(RlAtlas *atlas, const RlMappingRecord *mapping, const char *path, int pid,
                          uint64_t *bias)
{
    RlCodeFile *file = find_elf_file(atlas, mapping, path);
    uint64_t address;

    /* Its first page may start with the end of another segment, so ask about code that runs. */
    uint64_t inside = mapping->first_address - mapping->start;
    if (file && rl_module_address(file->module, mapping->file_offset + inside, &address)) {
        *bias = address - mapping->first_address;
        return file;
    }

    const char *name =
        path[0] == '/' && !g_str_has_prefix(path, "/memfd:") ? path : "[generated code]";
    char *identity = g_strdup_printf("%s %d", name, pid);
    *bias = 0;
    if ((file = g_hash_table_lookup(atlas->files_by_identity, identity))) {
        g_free(identity);
        return file;
    }
    file = add_file(atlas, identity, rl_module_open_anonymous(name, NULL));
    file->jit_pid = pid;
    return file;
}

static uint32_t first_place(uint64_t address)
{
    /* Neighbouring addresses stay neighbours, which spares cache misses. */
    return (uint32_t)((address >> 6) * 0x9e3779b97f4a7c15ULL >> 32) + (address >> 1 & 31);
}

static void index_site(Shelf *shelf, uint32_t number)
{
    const RlSite *site = shelf->file.sites->pdata[number];
    uint32_t place = first_place(site->address);

    while (shelf->index[place & (shelf->index_size - 1)])
        place++;
    shelf->index[place & (shelf->index_size - 1)] = number + 1;
}

static void shelve(Shelf *shelf, RlSite *site)
{
    GPtrArray *sites = shelf->file.sites;

    if (sites->len >= shelf->index_size / 2) {
        g_free(shelf->index);
        shelf->index_size *= 4;
        shelf->index = g_new0(uint32_t, shelf->index_size);
        for (uint32_t number = 0; number < sites->len; number++)
            index_site(shelf, number);
    }
    g_ptr_array_add(sites, site);
    index_site(shelf, sites->len - 1);
}

static RlRoutine *routine_at(RlAtlas *atlas, Shelf *shelf, uint64_t address)
{
    const RlPiece *piece = shelf->last_piece;

    if (piece && address >= piece->start && address < piece->end)
        return shelf->last_routine;
    piece = shelf->last_piece = rl_module_piece(shelf->file.module, address);
    RlRoutine *routine = g_hash_table_lookup(atlas->routines_by_function, piece->function);
    if (!routine) {
        routine = rl_atlas_allocate(atlas, sizeof *routine);
        routine->file = &shelf->file;
        g_ptr_array_add(atlas->routines, routine);
        g_hash_table_insert(atlas->routines_by_function, (void *)piece->function, routine);
    }
    return shelf->last_routine = routine;
}

static const RlInstruction *share_description(RlAtlas *atlas, const RlInstruction *does)
{
    RlInstruction *shared = g_hash_table_lookup(atlas->descriptions, does);

    if (!shared) {
        shared = memcpy(rl_atlas_allocate(atlas, sizeof *does), does, sizeof *does);
        g_hash_table_add(atlas->descriptions, shared);
    }
    return shared;
}

static Decoded decode(RlAtlas *atlas, const uint8_t *code, size_t available, uint64_t address)
{
    int place = rl_memo_find(&atlas->memo, code, available);
    RlInstruction does;

    if (place >= 0) {
        Decoded like = atlas->remembered[place];

        return (Decoded){like.does, rl_memo_target_distance(like.does, like.target_distance, code)};
    }
    memset(&does, 0, sizeof does);
    if (!rl_instruction_decode(code, available, address, &does))
        return (Decoded){0};

    Decoded decoded = {.target_distance = does.target ? does.target - address : 0};
    does.target = 0;
    decoded.does = share_description(atlas, &does);
    if ((place = rl_memo_add(&atlas->memo, code, available, &does)) >= 0)
        atlas->remembered[place] = decoded;
    return decoded;
}

RlSite *rl_atlas_site(RlAtlas *atlas, RlCodeFile *file, uint64_t address, const uint8_t *code,
                      size_t available)
{
    Shelf *shelf = (Shelf *)file;

    for (uint32_t place = first_place(address), number;
         (number = shelf->index[place & (shelf->index_size - 1)]); place++) {
        RlSite *site = file->sites->pdata[number - 1];

        if (site->address == address && site->does->length <= available &&
            site->fingerprint == hash_bytes(code, site->does->length))
            return site;
    }
    Decoded decoded = decode(atlas, code, available, address);
    if (!decoded.does)
        return NULL;

    RlSite *site = rl_atlas_allocate(atlas, sizeof *site);
    site->address = address;
    site->target_distance = decoded.target_distance;
    site->does = decoded.does;
    site->fingerprint = hash_bytes(code, site->does->length);
    site->routine = routine_at(atlas, shelf, address);
    site->routine->spins |= site->does->spin_hint;
    shelve(shelf, site);
    return site;
}

RlSiteExtras *rl_site_extras(RlAtlas *atlas, RlSite *site)
{
    if (!site->extras)
        site->extras = rl_atlas_allocate(atlas, sizeof *site->extras);
    return site->extras;
}

void rl_site_add(RlAtlas *atlas, RlSite *site, int64_t executions, int64_t units)
{
    site->executions += executions;
    if (units)
        rl_site_extras(atlas, site)->units += units;
}
