#include "measure/instrument/runtime/aarch64/register_use.h"

#include <stddef.h>

#include "measure/instrument/runtime/aarch64/fields.h"

/* Reads and writes of the fields at bits 0 (D), 5 (N), 10 (A) and 16 (M). */
enum {
    RD = 1 << 0,
    RN = 1 << 1,
    RA = 1 << 2,
    RM = 1 << 3,
    WD = RD << 4,
    WN = RN << 4,
    WA = RA << 4,
    WM = RM << 4,
    D_MAY_BE_SP = 1 << 8,
    PAIRS = 1 << 9, /* D and M each stand for two registers */
    LINK = 1 << 10, /* may read and write X16, X17 and X30 */
    PURE = 1 << 11,
    REFUSED = 1 << 12,
};

/* The first row that matches decides. */
static const struct {
    uint32_t mask, value;
    uint16_t uses;
} rows[] = {
    /* Data processing with an immediate */
    {0x1f000000, 0x10000000, PURE | WD},                    /* adr, adrp */
    {0x3f800000, 0x31000000, PURE | WD | RN},               /* adds, subs */
    {0x1f000000, 0x11000000, PURE | WD | RN | D_MAY_BE_SP}, /* add, sub, addg, min, max */
    {0x7f800000, 0x72000000, PURE | WD | RN},               /* ands */
    {0x1f800000, 0x12000000, PURE | WD | RN | D_MAY_BE_SP}, /* and, orr, eor */
    {0x7f800000, 0x72800000, PURE | WD | RD},               /* movk */
    {0x1f800000, 0x12800000, PURE | WD},                    /* movz, movn */
    {0x7f800000, 0x33000000, PURE | WD | RD | RN},          /* bfm */
    {0x1f800000, 0x13000000, PURE | WD | RN},               /* sbfm, ubfm */
    {0x7f800000, 0x13800000, PURE | WD | RN | RM},          /* extr */

    /* Data processing with registers */
    {0x3f200000, 0x0b200000, PURE | WD | RN | RM | D_MAY_BE_SP}, /* extended add, sub */
    {0x1e000000, 0x0a000000, PURE | WD | RN | RM},               /* logic, add, sub */
    {0x1fe00800, 0x1a400800, PURE | RN},                         /* ccmp with an immediate */
    {0x1fe00000, 0x1a400000, PURE | RN | RM},                    /* ccmp */
    {0x1fe0fc00, 0x1a000000, PURE | WD | RN | RM},               /* adc, sbc */
    {0xbfe00000, 0x3a000000, PURE | RN},                         /* setf */
    {0xffe07c00, 0xba000400, PURE | RN},                         /* rmif */
    {0x1fe00000, 0x1a800000, PURE | WD | RN | RM},               /* csel */
    {0x5fff0000, 0x5ac00000, PURE | WD | RN},                    /* one source */
    {0x5fe00000, 0x5ac00000, WD | RD | RN | LINK},               /* pac, aut */
    {0x5fe00000, 0x1ac00000, PURE | WD | RN | RM | D_MAY_BE_SP}, /* two sources */
    {0x1f000000, 0x1b000000, PURE | WD | RN | RM | RA},          /* three sources */

    /* Branches and the system */
    {0xff000000, 0x54000000, PURE},           /* b.cond */
    {0x7c000000, 0x34000000, PURE | RD},      /* cbz, tbz */
    {0xfc000000, 0x14000000, PURE},           /* b */
    {0xfc000000, 0x94000000, PURE | LINK},    /* bl */
    {0xfe800800, 0xd6000000, RN | LINK},      /* br, blr, ret */
    {0xfe800800, 0xd6000800, RN | RD | LINK}, /* the same, authenticated */
    {0xffffffff, 0xd503201f, PURE},           /* nop */
    {0xfffff01f, 0xd503201f, PURE | LINK},    /* hints */
    {0xfffff1ff, 0xd503417f, REFUSED},        /* smstart */
    {0xffe00000, 0xd5000000, RD},             /* msr, sys, barriers */
    {0xffe00000, 0xd5200000, WD},             /* mrs, sysl */
    {0xff000000, 0xd4000000, 0},              /* svc, brk, hlt */
    {0xffff0000, 0x00000000, 0},              /* udf */

    /* Loads and stores of general registers */
    {0x3fc00000, 0x39000000, RD | RN},                     /* str */
    {0xffc00000, 0xf9800000, RN},                          /* prfm */
    {0x3f000000, 0x39000000, WD | RN},                     /* ldr */
    {0x3fe00c00, 0x38200800, RD | RN | RM},                /* str with an index */
    {0x3f200c00, 0x38200800, WD | RN | RM},                /* ldr with an index */
    {0x3fe00400, 0x38000000, RD | RN},                     /* stur */
    {0x3f200400, 0x38000000, WD | RN},                     /* ldur */
    {0x3fe00400, 0x38000400, RD | RN | WN},                /* str with write-back */
    {0x3f200400, 0x38000400, WD | RN | WN},                /* ldr with write-back */
    {0x3ec00000, 0x28000000, RD | RA | RN},                /* stp */
    {0x3ec00000, 0x28400000, WD | WA | RN},                /* ldp */
    {0x3ec00000, 0x28800000, RD | RA | RN | WN},           /* stp with write-back */
    {0x3ec00000, 0x28c00000, WD | WA | RN | WN},           /* ldp with write-back */
    {0xff000000, 0xd8000000, 0},                           /* prfm of a literal */
    {0x3f000000, 0x18000000, WD},                          /* ldr of a literal */
    {0xff200400, 0xf8200400, WD | RN | WN},                /* ldraa */
    {0x3f208c00, 0x38200000, WD | RN | RM},                /* atomic arithmetic */
    {0x3f20fc00, 0x38208000, WD | RN | RM},                /* swp */
    {0x3fe0fc00, 0x38a0c000, WD | RN},                     /* ldapr */
    {0xbfa00000, 0x08200000, RD | RN | RM | WM | PAIRS},   /* casp */
    {0x3fa00000, 0x08a00000, RD | RN | RM | WM},           /* cas */
    {0x3fe00000, 0x08800000, RD | RN},                     /* stlr */
    {0x3fe00000, 0x08c00000, WD | RN},                     /* ldar */
    {0x3fc00000, 0x08000000, RD | RA | RN | WM},           /* stxr, stxp */
    {0x3fc00000, 0x08400000, WD | WA | RN},                /* ldxr, ldxp */
    {0x3f200c00, 0x19000000, RD | WD | RN},                /* ldapur, stlur */
    {0x3b000000, 0x19000000, RD | WD | RN | WN | RM | WM}, /* tags, cpy, set */

    /* Loads and stores of vector registers */
    {0x3f000000, 0x3d000000, RN},
    {0x3f200000, 0x3c200000, RN | RM},
    {0x3f200400, 0x3c000000, RN},
    {0x3f200400, 0x3c000400, RN | WN},
    {0x3e800000, 0x2c000000, RN}, /* pairs */
    {0x3e800000, 0x2c800000, RN | WN},
    {0xbe800000, 0x0c000000, RN}, /* structures */
    {0xbe800000, 0x0c800000, RN | WN | RM},
    {0x3f000000, 0x1c000000, 0}, /* literals */

    /* Floating point and NEON */
    {0x5f26fc00, 0x1e220000, PURE | RN},      /* scvtf, ucvtf */
    {0x5f27fc00, 0x1e270000, PURE | RN},      /* fmov from a general register */
    {0x5f20fc00, 0x1e200000, PURE | WD | RD}, /* to a general register */
    {0x5f260000, 0x1e020000, PURE | RN},      /* from fixed point */
    {0x5f200000, 0x1e000000, PURE | WD | RD}, /* to fixed point */
    {0xbfe0ec00, 0x0e000c00, PURE | RN},      /* dup, ins */
    {0xbfe0ec00, 0x0e002c00, PURE | WD},      /* smov, umov */
    {0x0e000000, 0x0e000000, PURE},

    /* SVE */
    {0x9e000000, 0x84000000, RN | RM},                      /* loads, stores, prefetches */
    {0xff20f000, 0x04204000, PURE | RN | RM},               /* index */
    {0xffa0f000, 0x04205000, PURE | WD | RM | D_MAY_BE_SP}, /* addvl, addpl */
    {0xffa0f000, 0x04a05000, PURE | WD},                    /* rdvl */
    {0xff20e000, 0x0420e000, PURE | WD | RD},               /* cnt, inc, dec */
    {0xff3bfc00, 0x05203800, PURE | RN},                    /* dup, insr */
    {0xff3fe000, 0x0528a000, PURE | RN},                    /* cpy */
    {0xff2ee000, 0x0520a000, PURE | WD | RD},               /* lasta, clasta */
    {0xff38c000, 0x25208000, PURE | WD},                    /* cntp */
    {0xff38f800, 0x25288800, PURE | WD | RD},               /* incp, decp */
    {0xff20c000, 0x25200000, PURE | RN | RM},               /* while, cterm */
    {0xff20c000, 0x25204000, REFUSED},                      /* psel, predicates as counters */
    {0x1e000000, 0x04000000, PURE},
};

static RlRegisterUse spell_out(uint32_t word, unsigned uses)
{
    static const int fields[] = {RL_FIELD_D, RL_FIELD_N, RL_FIELD_A, RL_FIELD_M};
    const uint32_t linking = 1U << 16 | 1U << 17 | 1U << 30;
    RlRegisterUse use = {uses & LINK ? linking : 0, uses & LINK ? linking : 0, uses & PURE};

    for (int i = 0; i < 4; i++) {
        int field = fields[i], number = rl_word_register(word, field);
        uint32_t bits = ((uses & PAIRS) && field != RL_FIELD_N ? 3U : 1U) << number;
        bool may_be_sp = field == RL_FIELD_N || (field == RL_FIELD_D && (uses & D_MAY_BE_SP));

        use.read |= uses & RD << i ? bits : 0;
        use.written |= (uses & WD << i) && (number != 31 || may_be_sp) ? bits : 0;
    }
    return use;
}

bool rl_register_use(uint32_t word, RlRegisterUse *use)
{
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        if (rl_word_is(word, rows[i].mask, rows[i].value)) {
            *use = spell_out(word, rows[i].uses);
            return !(rows[i].uses & REFUSED);
        }
    }
    return false;
}
