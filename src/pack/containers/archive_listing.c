#include "pack/containers/archive_listing.h"

#include <stdlib.h>
#include <zlib.h>

#include "io/io.h"
#include "pack/containers/expansion.h"
#include "pack/containers/ranges.h"
#include "pack/containers/tar.h"
#include "pack/containers/zip.h"
#include "pack/file_names.h"

typedef struct {
  uint64_t start, stored_size, size;
  uint32_t crc, archive;
  member_type type;
  bool is_stored;
} member_place;

typedef struct {
  listing listing;
  shelf archives;
  byte_buffer places; /* of member_place */
} archive_listing;

typedef struct {
  char *path, *target;
} hard_link;

typedef struct {
  archive_listing *listed;
  uint32_t archive;
  bool has_several;
  char *folder; /* that stands for the archive */
  byte_buffer links;
  size_t readable, encrypted;
} lister;

/* ---- Reading ---- */

static const member_place *place_of(const archive_listing *listed, const listed_file *file) {
  return (const member_place *)listed->places.data + file->place;
}

static const volume *archive_of(const archive_listing *listed, const member_place *place) {
  return &shelf_volumes(&listed->archives)[place->archive];
}

/* Narrows a copy of its archive's volume. */
static stoker_status enter_member(const member_place *place, volume *member, stoker_error *error) {
  if (member->kind == KIND_ZIP)
    return zip_enter(member,
                     &(archive_member){.start = place->start,
                                       .stored_size = place->stored_size,
                                       .is_stored = place->is_stored},
                     error);
  member->start += place->start;
  member->size = place->size;
  return STOKER_OK;
}

/* Brings a remote member in one request, with the header that it has in a zip. What a longer header
 * pushes out is only fetched later. */
static stoker_status hold_member(const member_place *place, size_t size, volume *archive,
                                 byte_buffer *room, stoker_error *error) {
  enum { HEADER_ROOM = 1 << 10, FIRST_BLOCK = 64 << 10 };
  uint64_t needed = MIN(place->stored_size, place->is_stored ? size : 2 * size + FIRST_BLOCK);
  archive->held_at = archive->start + MIN(place->start, archive->size);
  TRY(volume_fetch(archive, archive->held_at,
                   needed + (archive->kind == KIND_ZIP ? HEADER_ROOM : 0), room, error));
  archive->held = (byte_span){room->data, room->size};
  return STOKER_OK;
}

static stoker_status read_place(const archive_listing *listed, const member_place *place,
                                uint64_t limit, content *to, byte_buffer *room,
                                stoker_error *error) {
  if (place->type != MEMBER_FILE)
    return FAIL(error, STOKER_ERROR_SOURCE, "%s", member_obstacle(place->type));
  size_t size = MIN(place->size, limit);
  TRY(check_expansion(size, place->stored_size, STOKER_ERROR_SOURCE, error));
  TRY(content_resize(to, size, error));
  volume member = *archive_of(listed, place);
  if (member.remote)
    TRY(hold_member(place, size, &member, room, error));
  TRY(enter_member(place, &member, error));
  TRY(volume_read_head(&member, size, &to->bytes, error));
  bool has_crc = member.kind == KIND_ZIP && size == place->size;
  if (to->bytes.size < size || (has_crc && crc32_z(0, to->bytes.data, size) != place->crc))
    return STOKER_ERROR_CORRUPT;
  return STOKER_OK;
}

static stoker_status read_member(const listing *listing, const listed_file *file, uint64_t limit,
                                 content *to, stoker_error *error) {
  const archive_listing *listed = (const archive_listing *)listing;
  const member_place *place = place_of(listed, file);
  byte_buffer room = {0};
  stoker_status status = read_place(listed, place, limit, to, &room, error);
  buffer_free(&room);
  if (status != STOKER_ERROR_CORRUPT)
    return status;
  describe_damage(error, archive_of(listed, place), place->start,
                  "the member there fails its CRC, or can't be read to its end");
  return STOKER_ERROR_SOURCE;
}

static void close_archives(listing *listing) {
  archive_listing *listed = (archive_listing *)listing;
  shelf_free(&listed->archives);
  buffer_free(&listed->places);
  free(listed);
}

/* ---- Listing ---- */

size_t archive_stem_size(const char *name) {
  static const char *const EXTENSIONS[] = {".zip",    ".tar",     ".tgz",     ".tar.gz",
                                           ".tar.xz", ".tar.bz2", ".tar.zst", ".tar.lz4"};
  for (size_t i = 0; i < COUNT_OF(EXTENSIONS); i++)
    if (text_ends_with(name, EXTENSIONS[i]))
      return strlen(name) - strlen(EXTENSIONS[i]);
  return strlen(name);
}

/* The member's path in the listing. train.zip often holds a folder "train" itself. */
static char *listed_path(const lister *lister, const char *path) {
  const char *slash = strrchr(lister->folder, '/'), *stem = slash ? slash + 1 : lister->folder;
  size_t size = strlen(stem);
  path = path_without_dots(path);
  if (size && strncmp(path, stem, size) == 0 && path[size] == '/')
    path += size + 1;
  return path_join(lister->folder, path);
}

static stoker_status leave_out(const lister *lister, const char *path, const char *cause,
                               stoker_error *error) {
  reporter *reporter = lister->listed->archives.request->reporter;
  const char *source = reporter->source;
  reporter->source = shelf_volumes(&lister->listed->archives)[lister->archive].label;
  stoker_status status = STOKER_OK;
  if (name_claims_image(path))
    status = report_unusable(reporter, path, cause, error);
  else
    report_passed_over(reporter, path, cause);
  reporter->source = source;
  return status;
}

static stoker_status keep_link(lister *lister, const archive_member *member, stoker_error *error) {
  TRY(buffer_reserve(&lister->links, lister->links.size + sizeof(hard_link), error));
  hard_link *link = (hard_link *)(lister->links.data + lister->links.size);
  lister->links.size += sizeof *link;
  *link = (hard_link){listed_path(lister, member->path), listed_path(lister, member->link_target)};
  return link->path && link->target ? STOKER_OK : FAIL_MEMORY(error);
}

static stoker_status add_member(lister *lister, const archive_member *member, const char *path,
                                stoker_error *error) {
  archive_listing *listed = lister->listed;
  if (member->type == MEMBER_FOLDER)
    return listing_add_folder(&listed->listing, path, error);
  lister->readable += member->type == MEMBER_FILE;
  lister->encrypted += member->type == MEMBER_ENCRYPTED;
  member_place place = {member->start,   member->stored_size, member->size,     member->crc,
                        lister->archive, member->type,        member->is_stored};
  TRY(listing_add_file(&listed->listing, path, listed->places.size / sizeof place, error));
  return buffer_append(&listed->places, &place, sizeof place, error);
}

static stoker_status list_member(void *context, const archive_member *member, stoker_error *error) {
  lister *lister = context;
  TRY(report_progress_if_due(lister->listed->archives.request->reporter, error));
  const char *danger = path_danger(member->path);
  if (danger)
    return member->type == MEMBER_FOLDER ? STOKER_OK
                                         : leave_out(lister, member->path, danger, error);
  if (member->type == MEMBER_HARD_LINK)
    return keep_link(lister, member, error);
  /* It may stand for a whole folder. */
  if (member->type == MEMBER_SYMBOLIC_LINK && !name_claims_image(member->path))
    return leave_out(lister, member->path, member_obstacle(member->type), error);
  char *path = listed_path(lister, member->path);
  stoker_status status = path ? add_member(lister, member, path, error) : FAIL_MEMORY(error);
  free(path);
  return status;
}

/* Entries may share their bytes, so only the sum shows what a zip holds. A member that is past the
 * limit by itself is refused by itself. */
static stoker_status list_zip_member(void *context, const archive_member *member,
                                     stoker_error *error) {
  const lister *lister = context;
  shelf *archives = &lister->listed->archives;
  if (!expands_too_much(member->size, member->stored_size))
    TRY(shelf_count_expansion(archives, &shelf_volumes(archives)[lister->archive], member->size,
                              error));
  return list_member(context, member, error);
}

/* The parts "train-00.tar" and "train-01.tar" share the folder "train". */
static size_t folder_name_size(const volume *archive) {
  size_t size = archive_stem_size(archive->name);
  while (archive->is_part && size && strchr("0123456789-_. ", archive->name[size - 1]))
    size--;
  return size;
}

static stoker_status list_archive(lister *lister, stoker_error *error) {
  shelf *archives = &lister->listed->archives;
  volume *archive = &shelf_volumes(archives)[lister->archive];
  free(lister->folder);
  lister->folder = strndup(archive->name, lister->has_several ? folder_name_size(archive) : 0);
  if (!lister->folder)
    return FAIL_MEMORY(error);
  TRY(shelf_inflate(archives, archive, error));
  if (archive->kind == KIND_TABLE)
    return add_member(
        lister,
        &(archive_member){.stored_size = archive->size, .size = archive->size, .is_stored = true},
        archive->name, error);
  if (archive->kind == KIND_TAR)
    return tar_visit(archive, archives->request->reporter, list_member, lister, error);
  lister->readable = lister->encrypted = 0;
  TRY(zip_visit(archive, list_zip_member, lister, error));
  if (lister->encrypted && !lister->readable)
    return FAIL(error, STOKER_ERROR_SOURCE, "%s: %s", archive->label,
                member_obstacle(MEMBER_ENCRYPTED));
  return STOKER_OK;
}

/* tar stores a file with several names once. Those whose target is missing can't be read. */
static stoker_status add_links(lister *lister, stoker_error *error) {
  listing *listing = &lister->listed->listing;
  listing_sort(listing);
  struct listing originals = *listing;
  for (size_t i = 0; i < lister->links.size / sizeof(hard_link); i++) {
    const hard_link *link = (const hard_link *)lister->links.data + i;
    originals.files.data = listing->files.data;
    const listed_file *target = listing_find(&originals, link->target);
    TRY(target
            ? listing_add_file(listing, link->path, target->place, error)
            : add_member(lister, &(archive_member){.type = MEMBER_HARD_LINK}, link->path, error));
  }
  return STOKER_OK;
}

static stoker_status refuse_repeats(listing *listing, const volume *part, stoker_error *error) {
  size_t count = listing_file_count(listing);
  listing_sort(listing);
  count -= listing_file_count(listing);
  if (count == 0)
    return STOKER_OK;
  return FAIL(error, STOKER_ERROR_SOURCE,
              "%s and the tars beside it seem to be parts of one folder, but %zu of their files "
              "have the path of another. Unpack each into a folder of its own.",
              part->label, count);
}

static stoker_status list_all(lister *lister, stoker_error *error) {
  const shelf *files = &lister->listed->archives;
  size_t archives = 0;
  for (size_t i = 0; i < shelf_count(files); i++)
    archives += shelf_volumes(files)[i].kind != KIND_TABLE;
  lister->has_several = archives > 1;
  for (; lister->archive < shelf_count(files); lister->archive++)
    TRY(list_archive(lister, error));
  for (size_t i = 0; i < shelf_count(files); i++)
    if (shelf_volumes(files)[i].is_part) {
      TRY(refuse_repeats(&lister->listed->listing, &shelf_volumes(files)[i], error));
      break;
    }
  return lister->links.size ? add_links(lister, error) : STOKER_OK;
}

stoker_status archive_list(shelf *archives, listing **listed, stoker_error *error) {
  *listed = NULL;
  lister lister = {.listed = calloc(1, sizeof(archive_listing))};
  if (!lister.listed)
    return FAIL_MEMORY(error);
  lister.listed->listing = (listing){.read = read_member, .close = close_archives};
  lister.listed->archives = shelf_move(archives);
  stoker_status status = list_all(&lister, error);
  for (size_t i = 0; i < lister.links.size / sizeof(hard_link); i++) {
    free(((hard_link *)lister.links.data)[i].path);
    free(((hard_link *)lister.links.data)[i].target);
  }
  buffer_free(&lister.links);
  free(lister.folder);
  lister.listed->listing.is_remote = shelf_has_remote(&lister.listed->archives);
  if (status == STOKER_OK)
    *listed = &lister.listed->listing;
  else
    listing_close(&lister.listed->listing);
  return status;
}

/* ---- Containers in an archive ---- */

bool archive_has_images(const listing *listed) {
  for (size_t i = 0; i < listing_file_count(listed); i++) {
    const char *path = listing_files(listed)[i].path;
    if (name_claims_image(path) && !path_is_litter(path))
      return true;
  }
  return false;
}

stoker_status archive_shelve(listing *listed, shelf *members, stoker_error *error) {
  const archive_listing *own = (const archive_listing *)listed;
  TRY(shelf_share(members, &own->archives, error));
  listing_sort(listed);
  for (size_t i = 0; i < listing_file_count(listed); i++) {
    const listed_file *file = &listing_files(listed)[i];
    const member_place *place = place_of(own, file);
    if (path_is_litter(file->path))
      continue;
    if (place->type != MEMBER_FILE) {
      report_passed_over(members->request->reporter, file->path, member_obstacle(place->type));
      continue;
    }
    volume member = *archive_of(own, place);
    TRY(enter_member(place, &member, error));
    TRY(shelf_add_member(members, member, file->path, error));
  }
  return STOKER_OK;
}
