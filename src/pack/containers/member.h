/* An entry of a zip or a tar, and what its path says. */
#ifndef STOKER_PACK_CONTAINERS_MEMBER_H
#define STOKER_PACK_CONTAINERS_MEMBER_H

#include "pack/containers/volume.h"

typedef enum {
  MEMBER_FILE,
  MEMBER_FOLDER,
  MEMBER_HARD_LINK,
  MEMBER_SYMBOLIC_LINK,
  MEMBER_SPECIAL,
  MEMBER_ENCRYPTED,
  MEMBER_ODD_METHOD
} member_type;

typedef struct {
  const char *path, *link_target;
  member_type type;
  uint64_t start, stored_size; /* of its bytes in the archive. In a zip, from its local header */
  uint64_t size;
  uint32_t crc; /* in a zip */
  bool is_stored;
} archive_member;

typedef stoker_status (*member_visitor)(void *context, const archive_member *member,
                                        stoker_error *error);

/* Why a member of this type can't be read, or NULL for a file or a folder. */
const char *member_obstacle(member_type type);

/* Why a path could lead out of a folder, or NULL. */
const char *path_danger(const char *path);

/* Whether any of its parts is hidden, or an archiver's. */
bool path_is_litter(const char *path);

/* The rest of it after any "./". */
const char *path_without_dots(const char *path);

/* Whether `text` ends with `end`, in any letter case. */
bool text_ends_with(const char *text, const char *end);

#endif
