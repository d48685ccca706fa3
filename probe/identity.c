#include "probe/identity.h"

#include <math.h>
#include <unistd.h>

#include "probe/backend.h"

static const char *const telling_files[] = {
    "/sys/devices/system/cpu/online",
    "/sys/devices/system/cpu/smt/active",
    "/sys/devices/system/node/online",
    "/sys/devices/system/cpu/cpu0/cache/index2/size",
    "/sys/devices/system/cpu/cpu0/cache/index3/size",
};

/* The first few words that tell anything, in lower case, each followed by a hyphen. */
static GString *shorten(const char *name)
{
    static const char *const filler[] = {"", "r", "tm", "cpu", "processor", NULL};
    g_autofree char *lower = g_ascii_strdown(name, -1);
    g_auto(GStrv) words = g_strsplit(g_strcanon(lower, G_CSET_a_2_z G_CSET_DIGITS, ' '), " ", -1);
    GString *text = g_string_new(NULL);
    int taken = 0;

    for (char **word = words; *word && taken < 4; word++) {
        if (!g_strv_contains(filler, *word)) {
            g_string_append_printf(text, "%s-", *word);
            taken++;
        }
    }
    return text;
}

char *rl_identity_hardware(void)
{
    g_autofree char *name = rl_backend_cpu_name();
    g_autofree char *signature = rl_backend_cpu_signature();
    g_autoptr(GString) facts = g_string_new(NULL);
    /* Alike machines differ a little in what the kernel reserves. */
    double memory_class = round(2 * log2((double)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)));

    g_string_printf(facts, "%s\n%s\n%x\n%d\n", name, signature, rl_backend_features(),
                    (int)memory_class);
    for (size_t i = 0; i < G_N_ELEMENTS(telling_files); i++) {
        g_autofree char *text = NULL;

        if (g_file_get_contents(telling_files[i], &text, NULL, NULL))
            g_string_append(facts, text);
    }

    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, facts->str, -1);

    return g_string_free(g_string_append_len(shorten(name), digest, 8), FALSE);
}
