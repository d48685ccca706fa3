#include "measure/instrument/runtime/image.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <time.h>
#include <unistd.h>

#include "measure/instrument/runtime/system.h"

enum { SPARE_LOG_BYTES = 1 << 18, CLAIM_WAITS = 500, CLAIM_WAIT_NS = 2000000 };

#define TERABYTE (1ULL << 40)

RlSession *rl_session;
RlImage *rl_image;
static int session_identifier;

uint64_t rl_session_bytes(void)
{
    return rl_session->first_slot_offset + rl_session->slot_count * rl_session->slot_bytes;
}

/* Well away from where libraries go, or it would part them from the code cache. Where the runtime
 * lies in the zone that sanitizers leave to executables, that must hold the session too. */
static uint64_t preferred_address(void)
{
    const uint64_t zone_start = 85 * TERABYTE, zone_end = 173 * TERABYTE / 2;
    const uint64_t room = TERABYTE / 2 + TERABYTE / 64, own = (uint64_t)&rl_session;

    if (own < zone_start || own >= zone_end)
        return (own & -TERABYTE) - 2 * TERABYTE;
    return own > zone_start + room ? zone_start : zone_end - room;
}

bool rl_session_attach(int identifier)
{
    long address = RL_SYSTEM(SYS_shmat, identifier, preferred_address());

    if (rl_failed(address))
        address = RL_SYSTEM(SYS_shmat, identifier);

    if (rl_failed(address))
        return false;
    session_identifier = identifier;
    rl_session = (RlSession *)address;
    RL_SYSTEM(SYS_madvise, address, rl_session_bytes(), MADV_DONTDUMP);
    return true;
}

int rl_session_identifier(void)
{
    return session_identifier;
}

bool rl_session_is_reachable(void)
{
    struct shmid_ds status = {0};
    uid_t user = RL_SYSTEM(SYS_geteuid);

    /* Another user may have a capability now that the exec will take away. */
    return !rl_session->closed &&
           RL_SYSTEM(SYS_shmctl, session_identifier, IPC_STAT, &status) == 0 &&
           (user == 0 || user == status.shm_perm.uid) && status.shm_segsz == rl_session_bytes() &&
           RL_SYSTEM(SYS_faccessat, AT_FDCWD, rl_session->runtime_path, X_OK) == 0;
}

void rl_session_ring(void)
{
    rl_session->doorbell++;
    RL_SYSTEM(SYS_futex, &rl_session->doorbell, FUTEX_WAKE, 1);
}

static RlNotice *find_notice(RlNoticeKind kind, const char *program)
{
    const size_t room = sizeof rl_session->notices->program - 1;
    uint32_t count = RL_MIN(rl_session->notice_count, RL_MAX_NOTICES);

    for (RlNotice *notice = rl_session->notices; notice < rl_session->notices + count; notice++) {
        if (notice->kind == kind && strncmp(notice->program, program, room) == 0)
            return notice;
    }
    uint32_t index = rl_session->notice_count++;
    if (index >= RL_MAX_NOTICES)
        return &rl_session->unlisted;
    memcpy(rl_session->notices[index].program, program, RL_MIN(strlen(program), room));
    rl_session->notices[index].kind = kind;
    return &rl_session->notices[index];
}

RlNotice *rl_session_notify(RlNoticeKind kind, const char *program)
{
    RlNotice *notice = find_notice(kind, program);

    notice->runs++;
    return notice;
}

static int claim_free_slot(void)
{
    for (uint32_t slot = 0; slot < rl_session->slot_count; slot++) {
        uint8_t expected = RL_SLOT_FREE;

        if (rl_session->slot_states[slot] != RL_SLOT_FREE ||
            !atomic_compare_exchange_strong(&rl_session->slot_states[slot], &expected,
                                            RL_SLOT_CLAIMED))
            continue;
        for (uint32_t used = rl_session->slots_used; used <= slot;)
            if (atomic_compare_exchange_weak(&rl_session->slots_used, &used, slot + 1))
                break;
        return slot;
    }
    return -1;
}

int rl_slot_claim(void)
{
    int slot = claim_free_slot();

    for (int wait = 0; slot < 0 && wait < CLAIM_WAITS && !rl_session->closed; wait++) {
        rl_session_ring();
        RL_SYSTEM(SYS_nanosleep, &(struct timespec){.tv_nsec = CLAIM_WAIT_NS});
        slot = claim_free_slot();
    }
    return slot;
}

void *rl_slot_memory(int slot)
{
    return (char *)rl_session + rl_session->first_slot_offset + slot * rl_session->slot_bytes;
}

int rl_slot_of(const void *memory)
{
    return ((const char *)memory - (const char *)rl_slot_memory(0)) / rl_session->slot_bytes;
}

RlImage *rl_image_new(bool forked)
{
    int slot = rl_slot_claim();

    if (slot < 0)
        return NULL;
    RlImage *image = rl_slot_memory(slot);
    image->forked_from = forked ? rl_slot_of(rl_image) : -1;
    image->inherited_log_bytes = forked ? rl_image->log_bytes : 0;
    if (forked)
        image->member = rl_image->member;
    rl_session->slot_states[slot] = RL_SLOT_IMAGE;
    return image;
}

void rl_image_claim(RlImage *image)
{
    struct shmid_ds status = {0};

    /* The kernel gives the creator's number as our PID namespace has it. */
    RL_SYSTEM(SYS_shmctl, session_identifier, IPC_STAT, &status);
    image->pid = RL_SYSTEM(SYS_getpid);
    image->has_collectors_numbers = status.shm_cpid == rl_session->collector_pid;
}

void *rl_image_next_record(void)
{
    return (char *)rl_image->log + atomic_load_explicit(&rl_image->log_bytes, memory_order_relaxed);
}

void rl_image_add_record(RlRecordKind kind, size_t bytes)
{
    RlRecord *record = rl_image_next_record();

    *record = (RlRecord){kind, RL_ROUND_UP(bytes, 8)};
    atomic_store_explicit(&rl_image->log_bytes,
                          (char *)record + record->bytes - (char *)rl_image->log,
                          memory_order_release);
}

bool rl_image_has_room(void)
{
    return sizeof *rl_image + rl_image->log_bytes + SPARE_LOG_BYTES < rl_session->slot_bytes;
}
