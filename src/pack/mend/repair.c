#include "pack/mend/repair.h"

#include <jansson.h>

#include "pack/mend/classes.h"
#include "pack/mend/long_reads.h"
#include "pack/mend/salvage.h"
#include "pack/mend/shared.h"
#include "pack/options.h"

typedef struct {
  stoker_pack_options options;
  reporter reporter;
  long_reads reads;
  inventory inventory;
  schema fields, numbered;
  salvage salvage;
} repairer;

static stoker_status save_shards(repairer *repairer, stoker_error *error) {
  inventory *inventory = &repairer->inventory;
  uint64_t next = 0;
  for (size_t i = 0; i < inventory->count; i++) {
    salvage_pass_over(&repairer->salvage, next, inventory->shards[i].number);
    next = inventory->shards[i].number + 1;
    TRY(salvage_shard(&repairer->salvage, &inventory->shards[i], error));
  }
  salvage_pass_over(&repairer->salvage, next, inventory->end);
  repair_summary *summary = repairer->salvage.summary;
  summary->is_changed |= summary->lost || summary->may_lack_more;
  if (summary->saved == 0)
    return FAIL(error, STOKER_ERROR_CORRUPT, "%s: no record is intact. Pack the source again.",
                inventory->directory);
  return report_progress(&repairer->reporter, error);
}

static stoker_status commit(repairer *repairer, stoker_error *error) {
  const repair_summary *summary = repairer->salvage.summary;
  TRY(recover_classes(&repairer->inventory, &repairer->fields, repairer->options.classes_from,
                      &repairer->reporter, &repairer->numbered, error));
  /* Packing its source again must not find it all here already. */
  json_t *runs = repairer->inventory.manifest.packs;
  for (size_t i = 0; summary->is_changed && i < json_array_size(runs); i++)
    json_object_del(json_array_get(runs, i), "source");
  return store_writer_commit(repairer->salvage.writer, &repairer->numbered, runs, error);
}

static stoker_status run(repairer *repairer, const repair_request *request, stoker_error *error) {
  TRY(pack_options_read(request->options, &repairer->options, error));
  TRY(refuse_output_within(request->dataset, request->out, error));
  inventory *inventory = &repairer->inventory;
  TRY(inventory_take(inventory, &repairer->reporter, error));
  TRY(recover_fields(inventory, &repairer->fields, error));
  if ((repairer->salvage.summary->had_manifest = inventory->manifest.json))
    repairer->reporter.counts.total = (int64_t)inventory->manifest.records;
  else if (!inventory->hints.shards)
    report_warning(&repairer->reporter,
                   "with the manifest lost, nothing tells whether shards after the last are gone");
  store_writer_options options = {.io = request->io, .overwrite = repairer->options.overwrite};
  TRY(store_writer_open(request->out, &options, &repairer->salvage.writer, error));
  TRY(save_shards(repairer, error));
  return commit(repairer, error);
}

stoker_status repair_dataset(const repair_request *request, repair_summary *summary,
                             stoker_error *error) {
  *summary = (repair_summary){0};
  repairer repairer = {
      .reporter = {.options = &repairer.options, .source = request->dataset, .counts.total = -1},
      .inventory = {.io = request->from, .directory = request->dataset},
      .salvage = {.request = request,
                  .summary = summary,
                  .reporter = &repairer.reporter,
                  .inventory = &repairer.inventory,
                  .reads = &repairer.reads.table,
                  .fields = &repairer.fields}};
  long_reads_init(&repairer.reads, request->from);
  stoker_status status = run(&repairer, request, error);
  store_writer_close(repairer.salvage.writer);
  schema_free(&repairer.numbered);
  schema_free(&repairer.fields);
  inventory_free(&repairer.inventory);
  long_reads_free(&repairer.reads);
  return status;
}
