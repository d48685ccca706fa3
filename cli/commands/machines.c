#include <math.h>
#include <stdio.h>
#include <string.h>

#include "cli/command.h"
#include "cli/machine_choice.h"
#include "cli/machine_summary.h"
#include "model/machine_json.h"
#include "model/machine_roofs.h"
#include "model/text.h"
#include "model/units.h"
#include "probe/store.h"

static const char *kind_of(const RlMachine *machine)
{
    return machine->theoretical ? "theoretical"
           : machine->disturbed ? "disturbed"
           : machine->probed_at ? "measured"
                                : "given";
}

static void print_row(const char *path, int name_width, bool in_use)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(RlMachine) machine = rl_machine_load(path, &cause);

    if (!machine) {
        rl_cli_warn("%s", cause->message);
        return;
    }

    g_autofree char *name = rl_cli_machine_name(path);
    g_autoptr(RlRoofs) roofs = rl_machine_roofs(machine, 0);
    const RlComputeRoof *peak = rl_roofs_compute(roofs, RL_FP64, RL_ANY_WIDTH, NULL);
    const RlBandwidthRoof *dram = rl_roofs_bandwidth(roofs, RL_DRAM, NULL);
    g_autofree char *row =
        g_strdup_printf("%c %-*s  %-11s  %12s  %9s  %s", in_use ? '*' : ' ', name_width, name,
                        kind_of(machine), rl_units_number(peak ? peak->gflops : NAN).text,
                        rl_units_number(dram ? dram->gb_per_s : NAN).text, machine->name);
    g_autofree char *printable = rl_text_printable(row, false);

    puts(printable);
}

static void list_machines(void)
{
    g_autofree char *folder = rl_store_folder();
    g_autofree char *shown_folder = rl_text_printable(folder, false);
    g_autoptr(GPtrArray) paths = rl_cli_machine_files();
    g_autoptr(GPtrArray) stored = rl_store_list(folder);
    g_autoptr(RlMachine) own = rl_cli_stored_machine();
    g_autofree char *own_path = own ? rl_store_path(folder, own) : NULL;
    int name_width = 0;

    for (guint i = 0; i < paths->len; i++) {
        g_autofree char *name = rl_cli_machine_name(paths->pdata[i]);

        name_width = MAX(name_width, (int)strlen(name));
    }
    printf("  %-*s  %-11s  %12s  %9s  %s\n", name_width, "NAME", "ROOFS", "FP64 GFLOP/s",
           "DRAM GB/s", "MACHINE");
    printf("Stored in %s:\n%s", shown_folder, stored->len == 0 ? "  none\n" : "");
    for (guint i = 0; i < paths->len; i++) {
        if (i == stored->len)
            puts("Bundled:");
        print_row(paths->pdata[i], name_width, g_strcmp0(paths->pdata[i], own_path) == 0);
    }
    puts(own ? "\n* serves runs on these CPUs. '--machine NAME' chooses another."
             : "\nNone is this machine's. 'roofline probe' measures it; so does the first run.");
}

static int execute(int count, char **words, GError **error)
{
    if (count == 0)
        list_machines();
    for (int i = 0; i < count; i++) {
        g_autoptr(RlMachine) machine = rl_cli_machine(words[i], error);

        if (!machine)
            return RL_EXIT_ERROR;

        g_autofree char *summary = rl_cli_machine_summary(machine);

        printf("%s%s", i > 0 ? "\n" : "", summary);
        for (guint k = 0; k < machine->warnings->len; k++)
            rl_cli_warn("%s", (const char *)machine->warnings->pdata[k]);
    }
    return 0;
}

const RlCommand rl_command_machines = {
    .name = "machines",
    .arguments = "[FILE|NAME]...",
    .summary = "List stored and bundled machines, or show one's roofs",
    .examples = "  roofline machines\n"
                "  roofline machines epyc-9654\n",
    .execute = execute,
};
