#include "pack/options.h"

#include "base/cpu.h"
#include "base/options.h"
#include "base/threads.h"
#include "pack/shrink.h"

static const stoker_pack_options DEFAULTS = {.struct_size = sizeof DEFAULTS,
                                             .shard_size = UINT64_C(256) << 20};

void stoker_pack_options_init(stoker_pack_options *options, size_t size) {
  options_init(options, size, &DEFAULTS, sizeof DEFAULTS);
}

static stoker_status check_shrinking(stoker_pack_options *options, stoker_error *error) {
  if (options->max_side < 0)
    return REFUSE(error, "--max-side is %d. Give a number of pixels.", options->max_side);
  if (options->quality < 0 || options->quality > BEST_QUALITY)
    return REFUSE(error, "--quality is %d. Use 1 to %d.", options->quality, BEST_QUALITY);
  if (options->quality && !options->max_side)
    return REFUSE(error, "--quality is that of shrunk photos, so it needs --max-side");
  if (options->max_side && !options->quality)
    options->quality = DEFAULT_QUALITY;
  return STOKER_OK;
}

static stoker_status check_sources(const stoker_pack_options *options, stoker_error *error) {
  if (options->append && options->overwrite)
    return REFUSE(error, "--append keeps the data set and --overwrite replaces it. Give only one.");
  if (options->append && options->classes_from)
    return REFUSE(error,
                  "--append keeps the data set's own class numbers, so leave out --classes-from");
  if (options->label_type < STOKER_LABELS_AUTO || options->label_type > STOKER_LABELS_NONE)
    return REFUSE(error, "label_type is not a stoker_label_type");
  bool wants_none = options->label_type == STOKER_LABELS_NONE;
  if (options->labels && wants_none)
    return REFUSE(error, "--label-type none packs no labels, so leave out --labels");
  if (!options->labels && (options->label_separator || (options->label_type && !wants_none)))
    return REFUSE(error, "--label-separator and --label-type need a table: give --labels");
  for (size_t i = 0; i < options->label_column_count; i++)
    if (!options->label_columns || !options->label_columns[i])
      return REFUSE(error, "label column %zu has no name", i);
  if (options->label_separator && !*options->label_separator)
    return REFUSE(error, "--label-separator is empty. For a space, give \" \".");
  if (options->label_separator && options->label_type == STOKER_LABELS_NUMBERS)
    return REFUSE(error, "--label-separator parts the names of classes. Give each number a "
                         "--label-column of its own.");
  if (options->mask_suffix && !options->masks)
    return REFUSE(error, "--mask-suffix needs --masks");
  const char *paths[] = {options->labels, options->masks, options->classes_from};
  for (size_t i = 0; i < COUNT_OF(paths); i++)
    if (paths[i] && !*paths[i])
      return REFUSE(error, "--labels, --masks and --classes-from can't take an empty path");
  return STOKER_OK;
}

static stoker_status check_part(const stoker_pack_options *options, stoker_error *error) {
  if (!options->part && !options->part_count)
    return STOKER_OK;
  if (options->part < 1 || options->part > options->part_count)
    return REFUSE(error, "there is no part %d of %d. Parts are counted from 1.", options->part,
                  options->part_count);
  if (options->append)
    return REFUSE(error, "a --part can't be appended. Pack each to a directory of its own, and "
                         "join them with `stoker merge`.");
  return STOKER_OK;
}

stoker_status pack_options_read(const stoker_pack_options *given, stoker_pack_options *options,
                                stoker_error *error) {
  *options = DEFAULTS;
  TRY(options_read(options, sizeof *options, given, error));
  options->struct_size = sizeof *options;
  if (options->store != STOKER_STORE_FAST && options->store != STOKER_STORE_ORIGINAL)
    return REFUSE(error, "store is %d. Use STOKER_STORE_FAST or STOKER_STORE_ORIGINAL.",
                  (int)options->store);
  if (options->shard_size == 0 || options->shard_size > INT64_MAX)
    return REFUSE(error, "the shard size must be from 1 to 2^63 - 1 bytes");
  if (options->threads < 0 || options->threads > MAX_THREADS)
    return REFUSE(error, "threads is %d. Use 1 to %d, or 0 for all cores.", options->threads,
                  MAX_THREADS);
  TRY(check_shrinking(options, error));
  TRY(check_sources(options, error));
  TRY(check_part(options, error));
  if (options->threads == 0) {
    int cores = cpu_count();
    options->threads = cores < MAX_THREADS ? cores : MAX_THREADS;
  }
  return STOKER_OK;
}

const char *pack_store_name(stoker_store how) {
  return how == STOKER_STORE_ORIGINAL ? "original" : "fast";
}
