/* Warns of what is likely a surprise in the classes of a table. */
#ifndef STOKER_PACK_LABEL_CLASSES_H
#define STOKER_PACK_LABEL_CLASSES_H

#include "pack/folder.h"
#include "pack/label_columns.h"

/* The images have their rows. */
stoker_status table_classes_review(const table_labels *labels, const image_list *images,
                                   const reporter *reporter, stoker_error *error);

#endif
