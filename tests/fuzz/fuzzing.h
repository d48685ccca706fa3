/* fuzzing.h: what the libFuzzer targets share. A check that fails aborts, which is a finding. */
#pragma once

#include "model/error.h"
#include "model/run.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);

/* The path of an executable file in memory that holds these bytes, until the next call. */
const char *fuzz_file(const uint8_t *data, size_t size);

/* A refusal must name the file and give a fix. */
void fuzz_check_refusal(const GError *error, const char *path);

/* What is saved must load again. */
void fuzz_save_run(const RlRun *run);
/* Also writes its summary, chart and page. */
void fuzz_show_run(const RlRun *run);
void fuzz_show_machine(const RlMachine *machine);

/* Mostly changes one value and keeps the text valid JSON, which random bytes seldom do. */
size_t fuzz_mutate_json(uint8_t *data, size_t size, size_t most, unsigned seed);
