/* listing.h: instructions as the GNU disassembler reads them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    char kind;      /* a register's letter, with sp as x31; '#' for a number; else 0 */
    char lane;      /* the letter of a register's lanes, or its own */
    int lanes;      /* of a NEON register; else 0 */
    int64_t number; /* a branch's is its distance */
    const char *text;
} Operand;

/* Its strings are interned. */
typedef struct {
    const char *mnemonic;
    Operand operands[6];
    int count;
    int base; /* the operand that opens an address; 0 if there is none */
} Listed;

/* Disassembles those words of `code` that are new. */
void listing_learn(const GByteArray *code);
const Listed *listing_at(const uint8_t *instruction);
