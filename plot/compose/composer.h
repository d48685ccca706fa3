/* composer.h: what the charts of runs and of comparisons share while they are put together. */
#pragma once

#include "model/verdict.h"
#include "plot/compose/roofs.h"

/* Why a scope has no point on a chart. */
typedef enum {
    RL_ABSENT_NO_FLOPS,
    RL_ABSENT_FEW_FLOPS,
    RL_ABSENT_NO_BYTES,
    RL_ABSENT_UNKNOWN_FLOPS,
    RL_ABSENT_UNKNOWN_TIME,
    RL_ABSENT_UNKNOWN_BYTES,
    RL_ABSENT_PRECISION,
    RL_ABSENT_COUNT,
    RL_PRESENT = RL_ABSENT_COUNT
} RlAbsence;

typedef struct {
    RlChart *chart;
    RlChartOptions options;
    GArray *needs; /* RlRoofNeed */
    struct {
        GString *names; /* the first few */
        int count;
    } absent[RL_ABSENT_COUNT];
} RlComposer;

/* A chart with its size and theme. `title` holds unless the options, which may be NULL, have one.
 */
RlChart *rl_composer_blank_chart(const RlChartOptions *options, const char *title);

void rl_composer_start(RlComposer *composer, const RlChartOptions *options, const char *title);
/* Adds the roofs and the notes on absent scopes, and hands the chart over. */
RlChart *rl_composer_finish(RlComposer *composer);

/* The levels, as bits, that the options allow and at which the scope has a point. */
unsigned rl_composer_levels(const RlComposer *composer, const RlVerdict *verdict);
/* Of those `levels`, of which there is at least one, the level for a single point. */
RlLevel rl_composer_main_level(const RlVerdict *verdict, unsigned levels);

RlAbsence rl_composer_absence(const RlComposer *composer, const RlScope *scope,
                              const RlVerdict *verdict);
void rl_composer_list_absent(RlComposer *composer, RlAbsence why, const RlScope *scope,
                             double time_share);

/* Asks for the roofs that a scope shown at `level` is held against. */
void rl_composer_need_roofs(RlComposer *composer, const RlRun *run, const RlVerdict *verdict,
                            RlLevel level, RlInk ink);
/* Takes the subject's strings, and widens the axes to hold it. */
void rl_composer_add_subject(RlComposer *composer, RlSubject subject);
/* A key for each memory level that some mark stands for; in `ink`, unless that is RL_INK_NONE. */
void rl_composer_add_level_keys(RlComposer *composer, RlInk ink);
/* A name, cut to the length of a label. The caller frees it. */
char *rl_composer_name(const RlComposer *composer, const char *name);
