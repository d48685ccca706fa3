/* random_driver MODE ROUNDS: runs the code that tests/e2e/random_code.py wrote, from random
 * registers, and prints digests of the registers, flags and memory that it leaves. */
#include "../hazard.h"

enum { DATA_AT = 0x30000000, DATA_BYTES = 2 * PAGE, STATUS_FLAGS = 0x8d5 };

typedef struct {
    uint64_t general[16], flags;
    double vectors[16][4];
} State;

State state;
extern uint64_t variables[16], block_counts[];
extern const uint32_t block_count;
extern char generated[], generated_end[];
void enter(void);

static uint64_t digest;

static void add_to_digest(const void *memory, size_t bytes)
{
    for (size_t i = 0; i < bytes; i += sizeof digest) {
        uint64_t word;

        memcpy(&word, (const char *)memory + i, sizeof word);
        digest = ((digest << 7 | digest >> 57) ^ word) * 0x9e3779b97f4a7c15;
    }
}

static uint64_t next_random(void)
{
    static uint64_t seed = 1;

    seed = seed * 6364136223846793005 + 1442695040888963407;
    return seed ^ seed >> 32;
}

static void on_alarm(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info, (void)context;
    __asm__ volatile("vzeroall");
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    long rounds = strtol(argv[2], NULL, 10);
    void *data = mmap((void *)DATA_AT, DATA_BYTES, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);

    CHECK(data == (void *)DATA_AT);
    if (strstr(argv[1], "writable"))
        CHECK(mprotect(generated, generated_end - generated, PROT_READ | PROT_WRITE | PROT_EXEC) ==
              0);
    handle(SIGALRM, on_alarm, 0);
    alarm_every(strstr(argv[1], "storm") ? 150 : 0);
    for (long round = 0; round < rounds; round++) {
        for (int i = 0; i < 16; i++) {
            state.general[i] = next_random();
            for (int lane = 0; lane < 4; lane++)
                state.vectors[i][lane] = (double)(int)(1 + next_random() % 1000);
        }
        state.flags = next_random() & STATUS_FLAGS;
        enter();
        add_to_digest(&state, sizeof state);
        if (round % 16 == 0 || round == rounds - 1) {
            add_to_digest(data, DATA_BYTES);
            add_to_digest(variables, sizeof variables);
        }
        if ((round & (round + 1)) == 0 || round == rounds - 1)
            printf("%lx\n", digest);
    }
    alarm_every(0);
    for (uint32_t block = 0; block < block_count; block++)
        (void)fprintf(stderr, "%lu\n", block_counts[block]);
}
