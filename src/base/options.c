#include "base/options.h"

#include "base/bytes.h"

enum { LARGEST_SIZE = 4096 };

void options_init(void *options, size_t size, const void *defaults, size_t known_size) {
  if (!options || size < sizeof size)
    return;
  memset(options, 0, size);
  memcpy(options, defaults, MIN(size, known_size));
  memcpy(options, &size, sizeof size);
}

stoker_status options_read(void *known, size_t known_size, const void *options,
                           stoker_error *error) {
  if (!options)
    return STOKER_OK;
  size_t size;
  memcpy(&size, options, sizeof size);
  if (size < sizeof size || size > LARGEST_SIZE)
    return REFUSE(error, "the options are not initialised. Call their _init function first.");
  for (size_t i = known_size; i < size; i++)
    if (((const uint8_t *)options)[i])
      return REFUSE(error,
                    "an option is newer than this library, " STOKER_VERSION ". Upgrade Stoker.");
  memcpy(known, options, MIN(size, known_size));
  return STOKER_OK;
}
