/* The parts of the target for sources. Each tries some bytes in one of its ways, and adds seeds
 * whose first byte is `first` and the number of the way. */
#ifndef STOKER_TESTS_FUZZ_SOURCES_H
#define STOKER_TESTS_FUZZ_SOURCES_H

#include "fuzz.h"

enum { IMAGE_WAYS = 2, TABLE_WAYS = 4, CONTAINER_WAYS = 13 };

void try_image(int way, uint8_t *file, size_t size);
void try_table(int way, uint8_t *file, size_t size);
void try_container(int way, uint8_t *file, size_t size);

void add_image_seeds(uint8_t first);
void add_table_seeds(uint8_t first);
void add_container_seeds(uint8_t first);

/* Opens the source as the packer does, and reads its items. */
void read_source(const char *path, stoker_pack_options options);

#endif
