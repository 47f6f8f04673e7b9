/* Matches the rows of --labels with the images that they name. */
#ifndef STOKER_PACK_LABEL_ROWS_H
#define STOKER_PACK_LABEL_ROWS_H

#include "pack/folder.h"
#include "pack/label_columns.h"

/* Reads the table in `bytes`, gives each image its row or a flaw, and reports the rows that are
 * left over. Free the labels even after a failure. */
stoker_status labels_assign(byte_span bytes, const folder *root, image_list *images,
                            const reporter *reporter, table_labels *labels, stoker_error *error);

#endif
