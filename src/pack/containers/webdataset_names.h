/* What the name of a shard's member says about it. */
#ifndef STOKER_PACK_CONTAINERS_WEBDATASET_NAMES_H
#define STOKER_PACK_CONTAINERS_WEBDATASET_NAMES_H

#include "pack/containers/member.h"

typedef enum { PART_IMAGE, PART_CLASS, PART_MASK, PART_EXTRA } part_role;

/* What follows the first dot of the file's name, or NULL for a member that is of no sample. */
const char *extension_of(const archive_member *member);

/* Sets `key` to that of a sample's member. False if it was that already. */
bool take_key(const archive_member *member, char key[STOKER_KEY_SIZE]);

/* These take what extension_of gave. */
part_role role_of(const char *extension);
stoker_field_type extra_type(const char *extension);
bool is_reserved_name(const char *extension);

#endif
