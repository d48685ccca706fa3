/* The C library's own would overwrite the program's vector registers. A test checks that the
 * runtime imports no others. */
#include <stddef.h>
#include <stdint.h>

typedef uint64_t __attribute__((may_alias, aligned(1))) Word;

void *memcpy(void *to, const void *from, size_t bytes)
{
    char *target = to;
    const char *source = from;

    for (; bytes >= sizeof(Word); bytes -= sizeof(Word)) {
        *(Word *)target = *(const Word *)source;
        target += sizeof(Word);
        source += sizeof(Word);
    }
    while (bytes--)
        *target++ = *source++;
    return to;
}

void *memmove(void *to, const void *from, size_t bytes)
{
    if ((uintptr_t)to <= (uintptr_t)from)
        return memcpy(to, from, bytes);
    while (bytes--)
        ((char *)to)[bytes] = ((const char *)from)[bytes];
    return to;
}

void *memset(void *to, int value, size_t bytes)
{
    char *target = to;

    for (; bytes >= sizeof(Word); bytes -= sizeof(Word), target += sizeof(Word))
        *(Word *)target = (uint8_t)value * 0x0101010101010101ULL;
    while (bytes--)
        *target++ = (char)value;
    return to;
}

size_t strlen(const char *text)
{
    size_t length = 0;

    while (text[length])
        length++;
    return length;
}

int strncmp(const char *first, const char *second, size_t limit)
{
    for (; limit; limit--, first++, second++) {
        if (*first != *second || !*first)
            return (uint8_t)*first - (uint8_t)*second;
    }
    return 0;
}

int strcmp(const char *first, const char *second)
{
    return strncmp(first, second, SIZE_MAX);
}
