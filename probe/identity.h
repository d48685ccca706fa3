/* identity.h: what makes two machines alike, whatever they are called. Takes under a millisecond.
 */
#pragma once

/* The CPU's name and a digest of its model and features, the CPUs online, the caches, the memory
 * nodes and the rough size of memory, as in "amd-epyc-7763-3fa2c1d0". Fit for a file's name. The
 * caller frees it. */
char *rl_identity_hardware(void);
