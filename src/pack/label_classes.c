#include "pack/label_classes.h"

#include <stdlib.h>

#include "pack/table/fold.h"

/* `owners` gets the place of the first class that has each of `folded`. */
static stoker_status find_look_alikes(const name_list *classes, name_list *folded, size_t *owners,
                                      byte_buffer *room, examples *pairs, stoker_error *error) {
  const char *const *names = name_list_names(classes);
  for (size_t i = 0; i < name_list_count(classes); i++) {
    size_t size = strlen(names[i]);
    while (size > 1 && strchr(".,;", names[i][size - 1]))
      size--;
    TRY(buffer_reserve(room, size * FOLD_GROWTH + 1, error));
    char *plain = (char *)room->data;
    plain[text_fold((byte_span){(const uint8_t *)names[i], size}, plain)] = '\0';
    int64_t earlier = name_list_find(folded, plain);
    if (earlier >= 0) {
      examples_add(pairs, "\"%s\" and \"%s\"", names[owners[earlier]], names[i]);
      continue;
    }
    owners[name_list_count(folded)] = i;
    TRY(name_list_add(folded, plain, error));
  }
  return STOKER_OK;
}

static stoker_status warn_of_look_alikes(const name_list *classes, const reporter *reporter,
                                         stoker_error *error) {
  size_t *owners = calloc(name_list_count(classes), sizeof *owners);
  name_list folded = {0};
  byte_buffer room = {0};
  examples pairs = {0};
  stoker_status status = owners ? find_look_alikes(classes, &folded, owners, &room, &pairs, error)
                                : FAIL_MEMORY(error);
  if (pairs.count)
    report_warning(reporter,
                   "labels that differ only in letter case, a last mark or the encoding of accents "
                   "are separate classes: %s",
                   examples_text(&pairs));
  buffer_free(&room);
  name_list_free(&folded);
  free(owners);
  return status;
}

static void warn_of_new_numbers(const name_list *classes, const reporter *reporter) {
  examples changes = {0};
  for (size_t i = 0; i < name_list_count(classes); i++) {
    const char *name = name_list_names(classes)[i];
    char *end;
    long long written = strtoll(name, &end, 10);
    if (*end)
      return;
    if (written != (long long)i)
      examples_add(&changes, "%s as %zu", name, i);
  }
  if (changes.count)
    report_warning(reporter,
                   "classes are numbered from 0 without gaps, so the table's labels load as other "
                   "numbers: %s",
                   examples_text(&changes));
}

/* A row of units or totals, or a header under a title, would shift the other classes unseen. */
static stoker_status warn_of_unused(const table_labels *labels, const image_list *images,
                                    const reporter *reporter, stoker_error *error) {
  size_t count = name_list_count(&labels->classes);
  bool *is_used = calloc(count, sizeof *is_used);
  if (!is_used)
    return FAIL_MEMORY(error);
  for (size_t i = 0; i < image_count(images); i++) {
    int64_t row = image_entries(images)[i].label;
    byte_span places = row < 0 ? (byte_span){0} : table_labels_of(labels, row);
    for (size_t at = 0; at < places.size; at += sizeof(uint32_t))
      is_used[load_u32(places.data + at)] = true;
  }
  examples unused = {0};
  for (size_t i = 0; i < count; i++)
    if (!is_used[i])
      examples_add(&unused, "\"%s\"", name_list_names(&labels->classes)[i]);
  if (unused.count)
    report_warning(reporter, "the table has %zu class%s with a number but no image: %s",
                   unused.count, plural(unused.count, "es"), examples_text(&unused));
  free(is_used);
  return STOKER_OK;
}

stoker_status table_classes_review(const table_labels *labels, const image_list *images,
                                   const reporter *reporter, stoker_error *error) {
  if (name_list_count(&labels->classes) == 0)
    return STOKER_OK;
  if (!reporter->options->classes_from && !reporter->options->append)
    warn_of_new_numbers(&labels->classes, reporter);
  TRY(warn_of_look_alikes(&labels->classes, reporter, error));
  return warn_of_unused(labels, images, reporter, error);
}
