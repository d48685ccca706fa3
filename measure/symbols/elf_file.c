/* Opens ELF files, and finds separate debug files where the GNU tools put them. */
#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>
#include <zlib.h>

#include "measure/symbols/module_parts.h"
#include "model/error.h"

#define DEBUG_ROOT "/usr/lib/debug"

static pthread_once_t libelf_started = PTHREAD_ONCE_INIT;

static void start_libelf(void)
{
    elf_version(EV_CURRENT);
}

static Elf *only_elf(Elf *elf)
{
    if (elf_kind(elf) == ELF_K_ELF)
        return elf;
    elf_end(elf);
    return NULL;
}

Elf *rl_elf_open(const char *path, GError **error)
{
    /* A pipe in the file's place must not hold us up. */
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    if (descriptor < 0) {
        rl_fail(error, RL_ERROR_SYSTEM, "cannot read '%s': %s", path, g_strerror(errno));
        return NULL;
    }
    pthread_once(&libelf_started, start_libelf);
    Elf *elf = only_elf(elf_begin(descriptor, ELF_C_READ_MMAP, NULL));
    if (elf)
        elf_cntl(elf, ELF_C_FDREAD);
    else
        rl_fail(error, RL_ERROR_INPUT, "'%s' is not an ELF file", path);
    close(descriptor);
    return elf;
}

Elf *rl_elf_open_image(void *image, size_t size)
{
    pthread_once(&libelf_started, start_libelf);
    return only_elf(elf_memory(image, size));
}

Elf_Scn *rl_elf_section_named(Elf *elf, const char *name)
{
    size_t names = 0;
    GElf_Shdr header;

    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *at = NULL; (at = elf_nextscn(elf, at));)
        if (gelf_getshdr(at, &header) && header.sh_type != SHT_NOBITS &&
            g_strcmp0(elf_strptr(elf, names, header.sh_name), name) == 0)
            return at;
    return NULL;
}

Elf_Scn *rl_elf_section_of_type(Elf *elf, GElf_Word type)
{
    GElf_Shdr header;

    for (Elf_Scn *at = NULL; (at = elf_nextscn(elf, at));)
        if (gelf_getshdr(at, &header) && header.sh_type == type)
            return at;
    return NULL;
}

/* In hexadecimal; NULL if it has none. */
static char *build_id(Elf *elf)
{
    const void *bytes;
    ssize_t length = dwelf_elf_gnu_build_id(elf, &bytes);

    if (length < 2)
        return NULL;
    GString *text = g_string_new(NULL);
    for (ssize_t i = 0; i < length; i++)
        g_string_append_printf(text, "%02x", ((const uint8_t *)bytes)[i]);
    return g_string_free(text, false);
}

/* A debug file of another build would give wrong names, so it must prove that it is ours. */
static Elf *open_matching(const char *path, const char *id, GElf_Word checksum)
{
    Elf *elf = rl_elf_open(path, NULL);

    if (!elf)
        return NULL;
    g_autofree char *its_id = build_id(elf);
    size_t size = 0;
    const char *bytes = elf_rawfile(elf, &size);
    if (id ? g_strcmp0(id, its_id) == 0 : crc32_z(0, (const Bytef *)bytes, size) == checksum)
        return elf;
    elf_end(elf);
    return NULL;
}

static Elf *find_debug_file(const RlModule *module)
{
    g_autofree char *id = build_id(module->elf);
    Elf *found = NULL;

    if (id) {
        g_autofree char *path = g_strdup_printf(DEBUG_ROOT "/.build-id/%.2s/%s.debug", id, id + 2);

        found = open_matching(path, id, 0);
    }

    GElf_Word checksum;
    const char *link = dwelf_elf_gnu_debuglink(module->elf, &checksum);
    g_autofree char *folder = g_path_get_dirname(module->path);
    const char *places[][2] = {{folder, ""}, {folder, ".debug"}, {DEBUG_ROOT, folder}};
    for (size_t i = 0; link && !found && i < G_N_ELEMENTS(places); i++) {
        g_autofree char *path = g_build_filename(places[i][0], places[i][1], link, NULL);

        /* The link may bear the module's own name, and then its build id would match. */
        if (!g_str_equal(path, module->path))
            found = open_matching(path, id, checksum);
    }
    return found;
}

Elf *rl_module_debug_file(RlModule *module)
{
    if (!module->debug_file_sought && module->elf)
        module->debug_file = find_debug_file(module);
    module->debug_file_sought = true;
    return module->debug_file;
}
