/* Finds the members of a zip from its directory. libarchive decompresses them, but can only go
 * through an archive in order, so it is started afresh at each one. */
#ifndef STOKER_PACK_CONTAINERS_ZIP_H
#define STOKER_PACK_CONTAINERS_ZIP_H

#include "pack/containers/member.h"

bool zip_matches(byte_span head);

/* The volume must not be compressed itself. A member's texts last for the visit. */
stoker_status zip_visit(const volume *zip, member_visitor visit, void *context,
                        stoker_error *error);

/* Turns a copy of a zip's volume into the member's. Only `start`, `stored_size` and `is_stored`
 * are needed. */
stoker_status zip_enter(volume *volume, const archive_member *member, stoker_error *error);

#endif
