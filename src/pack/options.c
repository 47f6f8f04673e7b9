#include "pack/options.h"

#include "base/cpu.h"
#include "base/options.h"
#include "base/threads.h"

static const stoker_pack_options DEFAULTS = {.struct_size = sizeof DEFAULTS,
                                             .shard_size = UINT64_C(256) << 20};

void stoker_pack_options_init(stoker_pack_options *options, size_t size) {
  options_init(options, size, &DEFAULTS, sizeof DEFAULTS);
}

stoker_status pack_options_read(const stoker_pack_options *given, stoker_pack_options *options,
                                stoker_error *error) {
  *options = DEFAULTS;
  TRY(options_read(options, sizeof *options, given, error));
  options->struct_size = sizeof *options;
  if (options->store != STOKER_STORE_FAST && options->store != STOKER_STORE_ORIGINAL)
    return FAIL(error, STOKER_ERROR_ARGUMENT,
                "store is %d. Use STOKER_STORE_FAST or STOKER_STORE_ORIGINAL.",
                (int)options->store);
  if (options->shard_size == 0 || options->shard_size > INT64_MAX)
    return FAIL(error, STOKER_ERROR_ARGUMENT, "the shard size must be from 1 to 2^63 - 1 bytes");
  if (options->threads < 0 || options->threads > MAX_THREADS)
    return FAIL(error, STOKER_ERROR_ARGUMENT, "threads is %d. Use 1 to %d, or 0 for all cores.",
                options->threads, MAX_THREADS);
  if (options->threads == 0) {
    int cores = cpu_count();
    options->threads = cores < MAX_THREADS ? cores : MAX_THREADS;
  }
  return STOKER_OK;
}

const char *pack_store_name(stoker_store how) {
  return how == STOKER_STORE_ORIGINAL ? "original" : "fast";
}
