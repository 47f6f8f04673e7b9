#include "pack/containers/containers.h"

#include <ctype.h>

#include "pack/containers/archive_listing.h"
#include "pack/containers/formats.h"
#include "pack/containers/gather.h"
#include "pack/containers/member.h"
#include "pack/containers/recognise.h"
#include "pack/containers/tar.h"

/* Kaggle's zips hold zips, and ImageNet's tar holds a tar for each class. */
enum { DEEPEST_NESTING = 2 };

static const record_format *format_of(volume_kind kind) {
  switch (kind) {
  case KIND_WEBDATASET:
    return &webdataset_format;
  case KIND_TFRECORD:
    return &tfrecord_format;
  case KIND_BSON:
    return &bson_format;
  case KIND_IDX:
    return &idx_format;
  case KIND_CIFAR10:
  case KIND_CIFAR100:
    return &cifar_format;
  default:
    return NULL;
  }
}

static bool holds_records(volume_kind kind) {
  return format_of(kind);
}

static bool is_archive(volume_kind kind) {
  return kind == KIND_ZIP || kind == KIND_TAR;
}

static bool is_listed(volume_kind kind) {
  return is_archive(kind) || kind == KIND_TABLE;
}

static bool is_companion(volume_kind kind) {
  return kind == KIND_IDX_LABELS || kind == KIND_CIFAR_NAMES;
}

static volume *find_kind(const shelf *files, volume_kind kind) {
  for (size_t i = 0; i < shelf_count(files); i++)
    if (shelf_volumes(files)[i].kind == kind)
      return &shelf_volumes(files)[i];
  return NULL;
}

static volume *find_where(const shelf *files, bool (*is_sought)(volume_kind kind)) {
  for (size_t i = 0; i < shelf_count(files); i++)
    if (is_sought(shelf_volumes(files)[i].kind))
      return &shelf_volumes(files)[i];
  return NULL;
}

/* ---- Sorting the files out ---- */

static bool is_numbered(const volume *tar) {
  size_t size = archive_stem_size(tar->name);
  return size && isdigit((unsigned char)tar->name[size - 1]);
}

typedef struct {
  const char *stem;
  size_t size;
  bool names_members;
} class_probe;

static stoker_status probe_first_file(void *context, const archive_member *member,
                                      stoker_error *error) {
  (void)error;
  class_probe *probe = context;
  const char *path = path_without_dots(member->path);
  if (member->type == MEMBER_FOLDER || path_is_litter(path))
    return STOKER_OK;
  probe->names_members = strncmp(path, probe->stem, probe->size) == 0 &&
                         (path[probe->size] == '_' || path[probe->size] == '/');
  return STOKER_END;
}

/* Numbered tars of bare images are shards too, unless they are like ImageNet's classes, whose
 * n01440764.tar holds n01440764_18.JPEG. */
static stoker_status find_shards(shelf *files, stoker_error *error) {
  const volume *first = find_kind(files, KIND_TAR);
  const stoker_pack_options *options = files->request->options;
  if (!first || options->labels || options->masks)
    return STOKER_OK;
  size_t count = 0, numbered = 0;
  for (size_t i = 0; i < shelf_count(files); i++) {
    const volume *file = &shelf_volumes(files)[i];
    count += file->kind == KIND_TAR;
    numbered += file->kind == KIND_TAR && is_numbered(file);
  }
  bool is_series = count > 1 && numbered == count;
  tar_look look;
  TRY(webdataset_probe(first, !is_series, &look, error));
  bool are_shards = look == TAR_LABELLED || look == TAR_ACCOMPANIED;
  if (!are_shards && is_series) {
    class_probe probe = {volume_file_name(first), archive_stem_size(volume_file_name(first)),
                         false};
    TRY(tar_visit(first, NULL, probe_first_file, &probe, error));
    are_shards = !probe.names_members && look == TAR_BARE;
    for (size_t i = 0; !probe.names_members && !are_shards && i < shelf_count(files); i++)
      shelf_volumes(files)[i].is_part = shelf_volumes(files)[i].kind == KIND_TAR;
  }
  if (are_shards && look != TAR_LABELLED)
    report_warning(
        files->request->reporter,
        "%s is read as a WebDataset shard, in which names that agree up to the first dot "
        "are one sample. If it is a plain archive, unpack it first.",
        first->label);
  for (size_t i = 0; are_shards && i < shelf_count(files); i++)
    if (shelf_volumes(files)[i].kind == KIND_TAR)
      shelf_volumes(files)[i].kind = KIND_WEBDATASET;
  return STOKER_OK;
}

/* torchvision leaves each .gz beside what it unpacked, and Cdiscount adds a sample of its train. */
static bool repeats(const volume *file, const volume *earlier) {
  size_t size = strlen(earlier->name);
  return (strncmp(file->name, earlier->name, size) == 0 && strcmp(file->name + size, ".gz") == 0) ||
         (strcmp(volume_file_name(file), "train_example.bson") == 0 &&
          strcmp(volume_file_name(earlier), "train.bson") == 0);
}

/* Keeps the wanted files, copies companions if there is a shelf for them, and warns of the rest. */
static stoker_status keep_only(shelf *files, bool (*is_wanted)(volume_kind kind), shelf *companions,
                               stoker_error *error) {
  volume *volumes = shelf_volumes(files);
  size_t kept = 0, others = 0;
  const char *other = NULL;
  for (size_t i = 0; i < shelf_count(files); i++) {
    const volume *file = &volumes[i];
    if (companions && is_companion(file->kind))
      TRY(buffer_append(&companions->volumes, file, sizeof *file, error));
    else if (!is_wanted(file->kind))
      other = others++ ? other : file->label;
    else if (kept && repeats(file, &volumes[kept - 1]))
      report_warning(files->request->reporter, "passed over %s, which repeats %s", file->label,
                     volumes[kept - 1].name);
    else
      volumes[kept++] = *file;
  }
  files->volumes.size = kept * sizeof *volumes;
  if (others == 1)
    report_warning(files->request->reporter, "passed over %s, a file of another kind", other);
  else if (others)
    report_warning(files->request->reporter, "passed over %zu files of other kinds, such as %s",
                   others, other);
  return STOKER_OK;
}

/* ---- Opening ---- */

static stoker_status open_with(shelf *files, shelf *companions, source_set *sources,
                               stoker_error *error) {
  volume_kind kind = find_where(files, holds_records)->kind;
  if (kind == KIND_IDX || format_of(kind) == &cifar_format) {
    if (!find_where(files, is_companion))
      TRY(gather_companions(files, companions, error));
    TRY(recognise_all(companions, error));
    shelf_sort(companions);
  }
  TRY(keep_only(files, holds_records, companions, error));
  const volume *volumes = shelf_volumes(files);
  for (size_t i = 1; i < shelf_count(files); i++)
    if (volumes[i].kind != kind)
      return FAIL(error, STOKER_ERROR_SOURCE,
                  "%s (%s) and %s (%s) are of different formats. Pack each by itself, giving one "
                  "file, or a pattern such as 'DIR/train-*'.",
                  volumes->label, format_of(kind)->name, volumes[i].name,
                  format_of(volumes[i].kind)->name);
  return collection_open(format_of(kind), files, companions, sources, error);
}

static stoker_status open_records(shelf *files, source_set *sources, stoker_error *error) {
  shelf companions = {.request = files->request};
  stoker_status status = open_with(files, &companions, sources, error);
  shelf_free(&companions);
  return status;
}

static stoker_status refuse_near_miss(const shelf *files, stoker_error *error) {
  const volume *file = find_kind(files, KIND_CIFAR_PICKLE);
  if (file)
    return FAIL(error, STOKER_ERROR_SOURCE,
                "%s is a Python pickle, as in CIFAR's Python version, and those are not read. Pack "
                "the binary version (cifar-10-binary.tar.gz or cifar-100-binary.tar.gz), or load "
                "the arrays in Python and use stoker.Dataset.from_arrays.",
                file->label);
  if ((file = find_kind(files, KIND_IDX_LABELS)))
    return FAIL(error, STOKER_ERROR_SOURCE,
                "%s is an IDX file of labels. Give the images file, or the folder that has both.",
                file->label);
  return STOKER_OK;
}

static stoker_status open_shelf(shelf *files, int depth, source_set *sources, listing **archive,
                                stoker_error *error) {
  shelf_sort(files);
  TRY(recognise_all(files, error));
  TRY(find_shards(files, error));
  if (find_where(files, holds_records))
    return open_records(files, sources, error);
  if (!find_where(files, is_archive))
    return refuse_near_miss(files, error);
  if (depth > DEEPEST_NESTING)
    return FAIL(error, STOKER_ERROR_SOURCE,
                "%s is an archive inside %d others, and the limit is %d. Unpack the outer ones "
                "first.",
                find_where(files, is_archive)->label, depth, DEEPEST_NESTING);
  TRY(keep_only(files, is_listed, NULL, error));
  TRY(archive_list(files, archive, error));
  if (archive_has_images(*archive))
    return STOKER_OK;

  /* An archive of tables, or of images with no extension, is given as it is. */
  shelf members = {.request = files->request};
  listing *inner = NULL;
  stoker_status status = archive_shelve(*archive, &members, error);
  if (status == STOKER_OK)
    status = open_shelf(&members, depth + 1, sources, &inner, error);
  shelf_free(&members);
  if (status != STOKER_OK || sources->count || inner) {
    listing_close(*archive);
    *archive = inner;
  }
  return status;
}

stoker_status container_open(const source_request *request, source_set *sources, listing **archive,
                             stoker_error *error) {
  *archive = NULL;
  shelf files = {.request = request};
  stoker_status status = gather_files(&files, error);
  if (status == STOKER_OK)
    status = open_shelf(&files, 0, sources, archive, error);
  shelf_free(&files);
  return status;
}
