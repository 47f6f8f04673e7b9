/* What the name of a file or folder in a source says about it. */
#ifndef STOKER_PACK_FILE_NAMES_H
#define STOKER_PACK_FILE_NAMES_H

#include <stdbool.h>

/* Hidden, or left behind by a desktop, an archiver or a file system. */
bool name_is_litter(const char *name);

/* Whether its extension is that of any image format, supported or not. */
bool name_claims_image(const char *name);

#endif
