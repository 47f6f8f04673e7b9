#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "census.h"
#include "command.h"
#include "format/image_info.h"
#include "format/json.h"
#include "format/manifest.h"
#include "meter.h"
#include "pack/rerun.h"

enum { MOST_CLASSES_SHOWN = 20 };

static const struct option OPTIONS[] = {{"json", no_argument, NULL, 1}, {0}};

static const char HELP[] = "Describes a data set from its manifest and its index: records, shards, "
                           "fields, classes, image\n"
                           "sizes, formats, codecs, and why files kept their own bytes.\n"
                           "\n"
                           "  --json  print one JSON object, with every class\n";

static bool wants_json;

typedef struct {
  const char *name, *meaning;
} term;

static const term CODECS[] = {
    [CODEC_TILES] = {"tiles", "JPEGs as tiles"}, [CODEC_PIXELS] = {"pixels", "as pixels"},
    [CODEC_JPEG] = {"jpeg", "JPEG files"},       [CODEC_PNG] = {"png", "PNG files"},
    [CODEC_WEBP] = {"webp", "WebP files"},
};

static const term REASONS[] = {
    [KEPT_ASKED] = {"asked", "--store original"},
    [KEPT_COLOUR] = {"colour_space", "neither gray nor YCbCr"},
    [KEPT_SAMPLING] = {"sampling", "unusual sampling ratios"},
    [KEPT_SCANS] = {"scans", "incomplete or irregular scans"},
    [KEPT_RANGE] = {"range", "coefficients too large"},
    [KEPT_SIZE] = {"size", "would have grown too much"},
};

static const term SOURCES[] = {
    [SOURCE_ARRAY + 1] = {"array", "arrays"}, [SOURCE_JPEG + 1] = {"jpeg", "JPEG"},
    [SOURCE_PNG + 1] = {"png", "PNG"},        [SOURCE_WEBP + 1] = {"webp", "WebP"},
    [SOURCE_TIFF + 1] = {"tiff", "TIFF"},     [SOURCE_BMP + 1] = {"bmp", "BMP"},
    [SOURCE_GIF + 1] = {"gif", "GIF"},        [SOURCE_PNM + 1] = {"pnm", "PNM"},
};

static const term OTHER = {"other", "of a kind that a newer Stoker knows"};

/* Counts by a column's byte, where 0 is not shown and values past the terms count as one. */
typedef struct {
  const uint64_t *counts;
  const term *terms;
  size_t term_count;
} histogram;

/* `value` runs from 1 to term_count. */
static uint64_t histogram_count(histogram histogram, size_t value, const term **term) {
  bool is_other = value == histogram.term_count;
  *term = is_other ? &OTHER : &histogram.terms[value];
  uint64_t count = 0;
  for (size_t i = value; i < (is_other ? BYTE_VALUES : value + 1); i++)
    count += histogram.counts[i];
  return count;
}

static histogram codecs_of(const census *census) {
  return (histogram){census->by_codec, CODECS, COUNT_OF(CODECS)};
}

static histogram reasons_of(const census *census) {
  return (histogram){census->by_kept, REASONS, COUNT_OF(REASONS)};
}

static histogram sources_of(const census *census) {
  return (histogram){census->by_source, SOURCES, COUNT_OF(SOURCES)};
}

/* ---- For people ---- */

static void print_histogram(const char *heading, histogram histogram) {
  for (size_t value = 1; value <= histogram.term_count; value++) {
    const term *term;
    uint64_t count = histogram_count(histogram, value, &term);
    if (count) {
      printf("%-12s%" PRIu64 ": %s\n", heading, count, term->meaning);
      heading = "";
    }
  }
}

static void print_spread(const char *heading, spread spread, uint64_t count) {
  printf("%-12s%" PRIu64, heading, spread.least);
  if (spread.most > spread.least)
    printf(" to %" PRIu64 ", mean %.0f", spread.most, spread.sum / (double)count);
  putchar('\n');
}

static void print_classes(const census *census) {
  printf("%-12s%zu", "classes", census->class_count);
  if (census->class_count && census->unlabelled)
    printf(", and %" PRIu64 " records with none", census->unlabelled);
  putchar('\n');
  for (size_t i = 0; i < MIN(census->class_count, MOST_CLASSES_SHOWN); i++) {
    printf("%10zu  ", i);
    print_text(census->label->classes[i]);
    printf(" (%" PRIu64 ")\n", census->class_records[i]);
  }
  if (census->class_count > MOST_CLASSES_SHOWN)
    printf("%-12sand %zu more, which --json lists\n", "", census->class_count - MOST_CLASSES_SHOWN);
}

static void print_fields(const schema *schema) {
  for (size_t i = 0; i < schema->field_count; i++) {
    stoker_error form;
    schema_field_form(&schema->fields[i], form.message, sizeof form.message);
    printf("%-12s", i ? "" : "fields");
    print_text(schema->fields[i].name);
    fputs(": ", stdout);
    print_text(form.message);
    putchar('\n');
  }
}

static void print_report(const manifest *manifest, const census *census) {
  printf("%-12s%d\n", "format", FORMAT_VERSION);
  printf("%-12s%" PRIu64 "\n", "records", manifest->records);
  printf("%-12s%zu\n", "shards", manifest->shard_count);
  printf("%-12s%s\n", "size", size_text(manifest->bytes).text);
  print_fields(&manifest->schema);
  if (census->images) {
    print_spread("width", census->width, census->images);
    print_spread("height", census->height, census->images);
  }
  if (census->turned)
    printf("%-12s%" PRIu64 ", by their EXIF orientation\n", "turned", census->turned);
  if (runs_count_shrunk(manifest))
    printf("%-12s%" PRIu64 ", by --max-side\n", "shrunk", runs_count_shrunk(manifest));
  if (census->deep)
    printf("%-12s%" PRIu64 "\n", "16-bit", census->deep);
  if (schema_first(&manifest->schema, FIELD_MASK))
    printf("%-12s%" PRIu64 "\n", "masks", census->masks);
  print_histogram("made from", sources_of(census));
  print_histogram("stored", codecs_of(census));
  print_histogram("kept bytes", reasons_of(census));
  if (census->label)
    print_classes(census);
}

/* ---- For programs. Each of these gives NULL if memory runs out. ---- */

static json_t *unless_failed(json_t *value, bool failed) {
  if (failed)
    json_decref(value);
  return failed ? NULL : value;
}

static json_t *histogram_to_json(histogram histogram) {
  json_t *object = json_object();
  bool failed = false;
  for (size_t value = 1; value <= histogram.term_count; value++) {
    const term *term;
    uint64_t count = histogram_count(histogram, value, &term);
    if (count)
      failed |= json_object_set_new(object, term->name, json_integer((json_int_t)count)) != 0;
  }
  return unless_failed(object, failed);
}

static json_t *spread_to_json(spread spread, uint64_t count) {
  if (count == 0)
    return json_null();
  return json_pack("{sI, sI, sf}", "min", (json_int_t)spread.least, "max", (json_int_t)spread.most,
                   "mean", spread.sum / (double)count);
}

static json_t *classes_to_json(const census *census, bool as_counts) {
  json_t *list = json_array();
  bool failed = false;
  for (size_t i = 0; i < census->class_count; i++)
    failed |=
        json_array_append_new(list, as_counts ? json_integer((json_int_t)census->class_records[i])
                                              : json_string(census->label->classes[i])) != 0;
  return unless_failed(list, failed);
}

static json_t *fields_to_json(const schema *schema) {
  json_t *object = json_object();
  bool failed = false;
  for (const schema_field *field = schema->fields; field < schema->fields + schema->field_count;
       field++)
    failed |= json_object_set_new(object, field->name, json_string(field->type_name)) != 0;
  return unless_failed(object, failed);
}

/* The members of each array, image and mask field that has any. */
static json_t *members_to_json(const schema *schema) {
  json_t *object = json_object();
  bool failed = false;
  for (size_t i = 0; i < schema->field_count; i++) {
    json_t *members = json_copy(json_array_get(schema->json, i));
    for (const char *const *name = (const char *[]){"name", "type", "column", "classes", NULL};
         *name; name++)
      json_object_del(members, *name);
    failed |= !members || (json_object_size(members) &&
                           json_object_set(object, schema->fields[i].name, members));
    json_decref(members);
  }
  return unless_failed(object, failed);
}

static stoker_status print_json(const manifest *manifest, const census *census,
                                stoker_error *error) {
  json_t *object =
      json_pack("{si, sI, sI, sI, so, so, so, sI, so, so, sI, so, so, so, so, sI, sI, sI}", //
                "format_version", FORMAT_VERSION,                                           //
                "records", (json_int_t)manifest->records,                                   //
                "shards", (json_int_t)manifest->shard_count,                                //
                "bytes", (json_int_t)manifest->bytes,                                       //
                "fields", fields_to_json(&manifest->schema),                                //
                "classes", classes_to_json(census, false),                                  //
                "class_counts", classes_to_json(census, true),                              //
                "unlabelled", (json_int_t)census->unlabelled,                               //
                "width", spread_to_json(census->width, census->images),                     //
                "height", spread_to_json(census->height, census->images),                   //
                "turned", (json_int_t)census->turned,                                       //
                "codecs", histogram_to_json(codecs_of(census)),                             //
                "kept", histogram_to_json(reasons_of(census)),                              //
                "sources", histogram_to_json(sources_of(census)),                           //
                "field_members", members_to_json(&manifest->schema),                        //
                "shrunk", (json_int_t)runs_count_shrunk(manifest),                          //
                "sixteen_bit", (json_int_t)census->deep,                                    //
                "masks", (json_int_t)census->masks);
  /* As ASCII, a name can't hold a control character that a terminal would obey. */
  char *text = json_dumps(object, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(9));
  json_decref(object);
  if (!text)
    return FAIL_MEMORY(error);
  puts(text);
  free(text);
  return STOKER_OK;
}

static int describe(store *store, char *const *operands) {
  (void)operands;
  census census;
  stoker_error error;
  meter_start("records");
  stoker_status status = census_take(store, &census, &error);
  meter_erase();
  if (status == STOKER_OK && wants_json)
    status = print_json(store_manifest(store), &census, &error);
  else if (status == STOKER_OK)
    print_report(store_manifest(store), &census);
  free(census.class_records);
  return exit_status_for(status, &error);
}

static const char *set_option(int option, const char *value) {
  (void)option;
  (void)value;
  wants_json = true;
  return NULL;
}

static int run(char *const *operands) {
  return with_store(operands, describe);
}

const command info_command = {
    .name = "info",
    .summary = "describe a data set",
    .operands = "DATASET",
    .operand_count = 1,
    .help = HELP,
    .options = OPTIONS,
    .set_option = set_option,
    .run = run,
};
