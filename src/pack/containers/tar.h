/* Goes through the members of a tar in their order. */
#ifndef STOKER_PACK_CONTAINERS_TAR_H
#define STOKER_PACK_CONTAINERS_TAR_H

#include "pack/containers/member.h"
#include "pack/containers/stream.h"

typedef struct tar_reader tar_reader;

/* Whether these bytes start with a tar's header. */
bool tar_matches(byte_span head);

/* `from` is a new stream of `volume`, and both must outlive the reader. With a reporter it reports
 * progress, and a tar that lacks its end marker. */
stoker_status tar_open(const volume *volume, stream *from, reporter *reporter, tar_reader **opened,
                       stoker_error *error);
void tar_close(tar_reader *tar);

/* The next member, whose texts last until the one after, or STOKER_END. */
stoker_status tar_next(tar_reader *tar, archive_member *member, stoker_error *error);

/* Reads on in the member, which must have that many bytes left. */
stoker_status tar_read(tar_reader *tar, void *to, size_t size, stoker_error *error);

/* Visits every member, or those until `visit` gives STOKER_END. `reporter` may be NULL. */
stoker_status tar_visit(const volume *volume, reporter *reporter, member_visitor visit,
                        void *context, stoker_error *error);

#endif
