/* image.h: this address space's place in the session: its slot, its log and its notices. */
#pragma once

#include <stddef.h>

#include "measure/instrument/session.h"

extern RlSession *rl_session;
extern RlImage *rl_image;

/* False if the session is gone or out of reach. */
bool rl_session_attach(int identifier);
int rl_session_identifier(void);
uint64_t rl_session_bytes(void);
/* Whether a program that this one executes could attach too. */
bool rl_session_is_reachable(void);
void rl_session_ring(void);
/* Returns the notice, so that this run of the program can be taken back. */
RlNotice *rl_session_notify(RlNoticeKind kind, const char *program);

/* Zeroed. Waits a little for the collector to free one, then returns -1. */
int rl_slot_claim(void);
void *rl_slot_memory(int slot);
int rl_slot_of(const void *memory);

/* A new image; with `forked`, one that inherits our translations, for which it needs the code
 * lock. NULL if there is no slot. */
RlImage *rl_image_new(bool forked);
/* Makes it this process's, so that the collector can tell when that has been killed. */
void rl_image_claim(RlImage *image);

/* The log; these need the code lock. Write a record at the first, then add it with the second. */
void *rl_image_next_record(void);
void rl_image_add_record(RlRecordKind kind, size_t bytes);
bool rl_image_has_room(void);
