/* A folder for the targets that read files. */
#ifndef STOKER_TESTS_FUZZ_SCRATCH_H
#define STOKER_TESTS_FUZZ_SCRATCH_H

#include "fixtures.h"

/* A path in a folder of this process's own, which is removed when it ends well. */
short_path scratch_path(const char *name);

#endif
