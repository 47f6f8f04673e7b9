/* The files that a source consists of. A volume is a whole file, a member of an archive, or a part
 * of the scratch file. */
#ifndef STOKER_PACK_CONTAINERS_VOLUME_H
#define STOKER_PACK_CONTAINERS_VOLUME_H

#include "pack/source.h"

typedef enum {
  PACKING_NONE,
  PACKING_DEFLATE, /* gzip or zlib */
  PACKING_FILTER,  /* bzip2, xz, zstd or lz4 */
  PACKING_ZIP      /* a member of a zip, from its local header on */
} volume_packing;

typedef enum {
  KIND_UNKNOWN,
  KIND_ZIP,
  KIND_TAR,
  KIND_TABLE, /* the one that --labels names */
  KIND_WEBDATASET,
  KIND_TFRECORD,
  KIND_BSON,
  KIND_IDX,
  KIND_CIFAR10,
  KIND_CIFAR100,
  KIND_IDX_LABELS,
  KIND_CIFAR_NAMES,
  KIND_CIFAR_PICKLE
} volume_kind;

typedef struct {
  char *label;         /* its path, for messages */
  const char *name;    /* the end of `label`, from the source's folder */
  const char *file;    /* that holds its bytes, or NULL for `scratch` */
  remote_file *remote; /* that file, if it is on a server */
  int scratch;
  uint64_t start, size; /* of those bytes */
  byte_span held; /* optional: bytes of a remote file, from `held_at` on, that need no request */
  uint64_t held_at;
  volume_packing packing;
  volume_kind kind;
  bool is_part;     /* one of several numbered tars that together stand for one folder */
  uint64_t records; /* once they are counted, and else 0 */
} volume;

/* It owns the labels and the scratch file. All zeros but for `request` is an empty one. */
typedef struct {
  const source_request *request;
  byte_buffer volumes; /* of volume */
  byte_buffer texts;   /* of char * */
  bool has_scratch;
  int scratch;
  uint64_t scratch_size;
  uint64_t source_size, expanded; /* of the source's own files, and of all that came out of them */
} shelf;

static inline volume *shelf_volumes(const shelf *shelf) {
  return (volume *)shelf->volumes.data;
}
static inline size_t shelf_count(const shelf *shelf) {
  return shelf->volumes.size / sizeof(volume);
}

/* Adds a file of `size` bytes, whose name is `path` from `name_at` on. */
stoker_status shelf_add_file(shelf *shelf, const char *path, size_t name_at, uint64_t size,
                             stoker_error *error);

/* Lets an empty shelf hold members of another's archives, by giving it the same scratch file. The
 * other must add no more to that. */
stoker_status shelf_share(shelf *members, const shelf *archives, stoker_error *error);

/* `member` is a copy of an archive's volume, narrowed to the bytes of the member at `path`. */
stoker_status shelf_add_member(shelf *shelf, volume member, const char *path, stoker_error *error);

/* Counts bytes that come out of an archive, against the limit for the source as a whole. */
stoker_status shelf_count_expansion(shelf *shelf, const volume *archive, uint64_t size,
                                    stoker_error *error);

/* Copies a compressed volume's content to the scratch file, and points the volume there. */
stoker_status shelf_inflate(shelf *shelf, volume *volume, stoker_error *error);

bool shelf_has_remote(const shelf *shelf);

/* Orders the volumes by name. */
void shelf_sort(shelf *shelf);

/* Leaves `from` empty. */
shelf shelf_move(shelf *from);
void shelf_free(shelf *shelf);

/* The name without its folders. */
const char *volume_file_name(const volume *volume);

/* Fails past the limit of expansion.h with STOKER_ERROR_UNSUPPORTED, which blames no single item.
 */
stoker_status volume_check_expansion(const volume *volume, uint64_t expanded, uint64_t compressed,
                                     stoker_error *error);

/* Writes a message that has the volume, the offset in its content, the cause and the way out. */
void describe_damage(stoker_error *error, const volume *volume, uint64_t offset, const char *cause,
                     ...) PRINTF_LIKE(4);
#define DAMAGED(error, ...) (describe_damage(error, __VA_ARGS__), STOKER_ERROR_CORRUPT)

#endif
