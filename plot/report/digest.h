/* digest.h: what every report of a run starts from. It borrows the run. */
#pragma once

#include "model/advice.h"
#include "plot/selection.h"

typedef struct {
    const RlRun *run;
    RlJudge *judge;
    GPtrArray *shown;    /* RlScope: the selection */
    GHashTable *aliases; /* of those; for rl_name_of */
    bool by_default;     /* the user chose no scopes */
    const RlScope *lead; /* the scope whose verdict opens the report */
    GPtrArray *advice;   /* RlAdvice for the scopes shown, the largest gain first */
} RlDigest;

/* `selection` may be NULL. */
RlDigest *rl_digest_new(const RlRun *run, const RlSelection *selection);
void rl_digest_free(RlDigest *digest);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RlDigest, rl_digest_free)

/* The scope's verdict, as it follows its name in a sentence. The caller frees it. */
char *rl_digest_phrase(const RlDigest *digest, const RlScope *scope);
/* "may save up to 120 ms, 30% of the program", or NULL. The caller frees it. */
char *rl_digest_gain(const RlAdvice *advice);
