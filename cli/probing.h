/* probing.h: a probe as the commands run it, with a progress line, warnings and the store. */
#pragma once

#include "model/error.h"
#include "model/machine.h"

/* Creates the store, and waits for any other probe to end: two would spoil each other's roofs.
 * Closing the descriptor ends the turn. It is -1 where the store cannot be locked. */
int rl_cli_probe_turn(void);

/* Probes, checks the hardware counters, and prints the machine's warnings. */
RlMachine *rl_cli_probe(bool thorough, GError **error);

/* A signal that comes meanwhile takes effect once the file is whole. */
bool rl_cli_save_machine(const RlMachine *machine, const char *path, GError **error);

/* Saves to the store, unless that would replace undisturbed roofs with disturbed ones, and says
 * which it did. */
bool rl_cli_store_machine(const RlMachine *machine, GError **error);
