/* symbol_regions.h: tells a runtime which functions of a newly mapped file make regions. */
#pragma once

#include "measure/instrument/collector/collection.h"

/* Answers a question that the image asked before its ledger was last read. */
void rl_symbol_regions_answer(RlCollection *collection, const RlLedger *ledger, RlImage *image,
                              uint32_t question);

/* Warns of each pattern that named no function. */
void rl_symbol_regions_report(const RlCollection *collection, RlRun *run);
