/* A data set that is being written or appended to, with the numbering of its classes. All zeros is
 * a closed one. It must not move while it is open. Messages name their place. */
#ifndef STOKER_PACK_DESTINATION_H
#define STOKER_PACK_DESTINATION_H

#include "format/store_writer.h"
#include "pack/numbering.h"

typedef struct {
  schema schema; /* of the new shards */
  numbering numbering;
  store_writer *writer;
} destination;

/* The numbering starts with the classes of --classes-from, or of the data set that is appended to.
 * Close the destination even after a failure. */
stoker_status destination_open(destination *destination, const io_table *io, const char *out,
                               const stoker_field *fields, size_t field_count,
                               const stoker_pack_options *options, bool keeps_shards,
                               stoker_error *error);

/* Gives a record the numbers of the class names that its maker put aside. STOKER_ERROR_SOURCE, with
 * the cause alone, refuses a class that --classes-from lacks, and changes nothing. */
stoker_status destination_number(destination *destination, record_builder *record,
                                 const byte_buffer *names, stoker_error *error);

/* The commit's first step. Classes of the schema that the numbering lacks join it, sorted. `run`
 * joins the manifest's `packs`. */
stoker_status destination_prepare(destination *destination, struct json_t *run,
                                  stoker_error *error);

void destination_close(destination *destination);

#endif
