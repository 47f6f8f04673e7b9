#include "pack/inputs.h"

#include <stdlib.h>

#include "io/io.h"
#include "pack/containers/containers.h"
#include "pack/file_names.h"
#include "pack/folder_listing.h"
#include "pack/masks.h"
#include "pack/source_paths.h"
#include "pack/spool.h"

enum { MOST_STRAYS = 8 };

#define LARGEST_TABLE ((size_t)2 << 30)

stoker_status fail_for_no_images(const char *source, stoker_error *error) {
  error_write(error,
              " has no usable image. Give a folder or an archive of images or of class folders, or "
              "another source that `stoker pack --help` lists.%s",
              remote_folder_hint(source));
  error_prepend(error, "%s", source);
  return STOKER_ERROR_SOURCE;
}

/* ---- Trees ---- */

static bool has_file_in(const folder *folder) {
  for (size_t i = 0; i < listing_file_count(folder->listing); i++) {
    const char *key = folder_key(folder, listing_files(folder->listing)[i].path);
    if (key && !strchr(key, '/') && !name_is_litter(key))
      return true;
  }
  return false;
}

/* Whoever unpacked the archive would go on into a folder that is all that it holds. */
static stoker_status unwrap(folder *folder, stoker_error *error) {
  stoker_status status = STOKER_OK;
  for (bool is_wrapped = true; is_wrapped && status == STOKER_OK;) {
    name_list children = {0};
    status = folder_children(folder, &children, error);
    is_wrapped = status == STOKER_OK && name_list_count(&children) == 1 && !has_file_in(folder);
    if (is_wrapped)
      status = folder_enter(folder, name_list_names(&children)[0], folder, error);
    name_list_free(&children);
  }
  return status;
}

/* The length of the start of `path` that is a regular file, as in "data.zip/train", or 0. */
static size_t file_length(const remote_files *remote, const char *path) {
  char *start = strdup(path);
  struct stat found = {0};
  for (char *slash; start && path_examine(remote, start, &found) && (slash = strrchr(start, '/'));)
    *slash = '\0';
  size_t length = start && S_ISREG(found.st_mode) ? strlen(start) : 0;
  free(start);
  return length;
}

/* Lists the folder at `path`, or the archive that it leads into. `tree` is NULL if there is no
 * such, and then `sources` gets what a container holds. */
static stoker_status open_tree(inputs *inputs, const source_request *given, const char *path,
                               bool is_container, source_set *sources, input_tree **tree,
                               stoker_error *error) {
  input_tree *made = &inputs->trees[inputs->tree_count++];
  *tree = NULL;
  size_t length = file_length(given->remote, path);
  source_request *request = &made->request;
  *request = *given;
  if (!(request->path = strndup(path, length ? length : strlen(path))))
    return FAIL_MEMORY(error);
  TRY(is_container ? container_open(request, sources, &made->listing, error)
                   : folder_list(request, &made->listing, error));
  if (!made->listing)
    return STOKER_OK;
  listing_sort(made->listing);
  folder top = {made->listing, (char *)"", 0, (char *)request->path};
  TRY(folder_enter(&top, "", &made->top, error));
  TRY(folder_enter(&top, "", &made->wrapped, error));
  *tree = made;
  return is_container ? unwrap(&made->wrapped, error) : STOKER_OK;
}

/* ---- Paths that lead into trees ---- */

/* A file or a folder in a tree. All zeros is none. */
typedef struct {
  folder folder;
  const listed_file *file; /* in the folder's listing */
} place;

static stoker_status look_in(const folder *outer, const char *path, place *found,
                             stoker_error *error) {
  if (found->folder.listing)
    return STOKER_OK;
  TRY(folder_enter(outer, path, &found->folder, error));
  folder *inner = &found->folder;
  for (size_t i = 0; i < listing_file_count(inner->listing); i++)
    if (folder_key(inner, listing_files(inner->listing)[i].path))
      return STOKER_OK;
  if (inner->prefix_length) {
    inner->prefix[inner->prefix_length - 1] = '\0';
    found->file = listing_find(inner->listing, inner->prefix);
  }
  if (!found->file)
    folder_free(inner);
  return STOKER_OK;
}

static stoker_status look_in_tree(const input_tree *tree, const char *path, place *found,
                                  stoker_error *error) {
  if (*path)
    TRY(look_in(&tree->top, path, found, error));
  return look_in(&tree->wrapped, path, found, error);
}

/* NULL if memory runs out. */
static char *full_path(const char *path, bool is_real) {
  char *absolute = is_real && !path_is_url(path) ? realpath(path, NULL) : NULL;
  if (!absolute)
    absolute = path_absolute(path);
  char *tidy = absolute ? path_tidy(absolute) : NULL;
  free(absolute);
  return tidy;
}

/* Finds the path in the tree, if it starts with the tree's own: as written, or once links are
 * followed. */
static stoker_status look_below(const input_tree *tree, const char *path, place *found,
                                stoker_error *error) {
  stoker_status status = STOKER_OK;
  for (int is_real = 0; is_real < 2 && tree->listing && status == STOKER_OK; is_real++) {
    char *outer = full_path(tree->top.shown, is_real), *inner = full_path(path, is_real);
    size_t length = outer ? strlen(outer) : 0;
    if (!outer || !inner)
      status = FAIL_MEMORY(error);
    else if (strncmp(inner, outer, length) == 0 && (!inner[length] || inner[length] == '/'))
      status = look_in_tree(tree, inner + length + (inner[length] != '\0'), found, error);
    free(outer);
    free(inner);
  }
  return status;
}

static stoker_status open_place(inputs *inputs, const source_request *given, const char *path,
                                source_set *sources, place *found, stoker_error *error) {
  input_tree *tree;
  TRY(open_tree(inputs, given, path, !path_is_folder(given->remote, path), sources, &tree, error));
  return tree ? look_below(tree, path, found, error) : STOKER_OK;
}

/* Finds labels or masks: in the source's tree, in one of their own or, if the path isn't there,
 * by that path inside the source. */
static stoker_status find_companion(inputs *inputs, const source_request *request, const char *path,
                                    place *found, stoker_error *error) {
  TRY(look_below(inputs->source_tree, path, found, error));
  size_t length = file_length(request->remote, path);
  bool may_be_archive = found->file && length == strlen(path);
  if (found->folder.listing && !may_be_archive)
    return STOKER_OK;
  if (length || path_is_folder(request->remote, path)) {
    folder_free(&found->folder);
    found->file = NULL;
    source_set unwanted = {0};
    stoker_status status = open_place(inputs, request, path, &unwanted, found, error);
    source_set_free(&unwanted);
    return status;
  }
  char *tidy = path_tidy(path);
  stoker_status status =
      tidy ? look_in(&inputs->plan.root, tidy, found, error) : FAIL_MEMORY(error);
  if (status == STOKER_OK)
    status = look_in_tree(inputs->source_tree, tidy, found, error);
  free(tidy);
  return status;
}

/* ---- Labels and masks ---- */

/* `listed` gets the table's file if the source has it, so that it isn't counted as a stray one. */
static stoker_status read_table(inputs *inputs, const source_request *request,
                                const listed_file **listed, stoker_error *error) {
  const char *path = request->options->labels;
  int failure = path_read(request->remote, path, LARGEST_TABLE, &inputs->plan.table);
  place found = {0};
  stoker_status status = failure == ENOENT || failure == ENOTDIR
                             ? find_companion(inputs, request, path, &found, error)
                             : look_below(inputs->source_tree, path, &found, error);
  const listing *listing = found.folder.listing;
  folder_free(&found.folder);
  TRY(status);
  *listed = found.file;
  if (!failure || !found.file || !listing)
    return io_status(failure, "read the table", path, error);
  content table = {.bytes = inputs->plan.table};
  status = listing->read(listing, found.file, UINT64_MAX, &table, error);
  inputs->plan.table = table.bytes;
  if (status != STOKER_OK)
    error_prepend(error, "%s: ", path);
  return status;
}

static stoker_status find_masks(inputs *inputs, const source_request *request,
                                stoker_error *error) {
  const char *path = request->options->masks;
  place found = {0};
  stoker_status status = find_companion(inputs, request, path, &found, error);
  folder_plan *plan = &inputs->plan;
  plan->mask_folder = found.folder;
  TRY(status);
  if (!found.folder.listing) {
    TRY(masks_find_in_splits(&plan->root, &plan->images, path, &plan->mask_folder, &plan->masks,
                             error));
    plan->has_masks_in_splits = image_count(&plan->masks);
    if (plan->has_masks_in_splits)
      return STOKER_OK;
  }
  if (!found.folder.listing || found.file)
    return FAIL(error, STOKER_ERROR_SOURCE,
                "there are no masks at %s. Give a folder or an archive of them.", path);
  return folder_find_images(&plan->mask_folder, NULL, request->reporter, &plan->masks, error);
}

/* ---- The source ---- */

/* A folder with no images may hold files of records, or archives that stand for folders. */
static stoker_status open_files_in_folder(inputs *inputs, const source_request *request,
                                          stoker_error *error) {
  input_tree *tree;
  TRY(open_tree(inputs, request, request->path, true, &inputs->sources, &tree, error));
  if (!tree)
    return STOKER_OK;
  inputs->source_tree = tree;
  folder_plan *plan = &inputs->plan;
  plan->images.other_count = 0;
  TRY(folder_enter(&tree->wrapped, "", &plan->root, error));
  return folder_find_images(&plan->root, NULL, request->reporter, &plan->images, error);
}

/* A preview beside train.zip is not the data set, but three photos beside a backup may be. */
static stoker_status check_images_are_not_strays(const folder_plan *plan, stoker_error *error) {
  size_t count = image_count(&plan->images);
  for (size_t i = 0; i < count; i++)
    if (count > MOST_STRAYS ||
        strchr(folder_key(&plan->root, image_entries(&plan->images)[i].file->path), '/'))
      return STOKER_OK;
  for (size_t i = 0; i < listing_file_count(plan->root.listing); i++) {
    const char *key = folder_key(&plan->root, listing_files(plan->root.listing)[i].path);
    if (key && !name_is_litter(key) && name_claims_container(key))
      return FAIL(
          error, STOKER_ERROR_SOURCE,
          "%s has %zu image%s, and also %s. To pack files like that one, give a quoted "
          "pattern as the source, such as '%s/*%s'. To pack the image%s, give --label-type none.",
          plan->root.shown, count, plural(count, "s"), key, plan->root.shown, strrchr(key, '.'),
          plural(count, "s"));
  }
  return STOKER_OK;
}

static stoker_status open_folder(inputs *inputs, const source_request *request,
                                 stoker_error *error) {
  const stoker_pack_options *options = request->options;
  folder_plan *plan = &inputs->plan;
  const listed_file *table = NULL;
  if (options->labels)
    TRY(read_table(inputs, request, &table, error));
  TRY(folder_find_images(&plan->root, table, request->reporter, &plan->images, error));
  if (image_count(&plan->images) == 0 && path_is_folder(request->remote, request->path))
    TRY(open_files_in_folder(inputs, request, error));
  if (image_count(&plan->images) == 0)
    return STOKER_OK;
  if (!options->labels && !options->masks && options->label_type != STOKER_LABELS_NONE)
    TRY(check_images_are_not_strays(plan, error));
  if (!options->labels && (options->file_column || options->label_column_count))
    return REFUSE(error, "--file-column and --label-column need a table: give --labels");
  if (options->masks)
    TRY(find_masks(inputs, request, error));
  return folder_sources_open(plan, request, &inputs->sources, error);
}

static stoker_status explain_absence(const source_request *request, stoker_error *error) {
  const char *path = request->path;
  struct stat found;
  int failure = path_examine(request->remote, path, &found);
  if (!failure)
    return fail_for_no_images(path, error);
  error_write(error, ": %s. Check the path.", strerror(failure == ENOTDIR ? ENOENT : failure));
  error_prepend(error, "can't read the source %s", path);
  return STOKER_ERROR_IO;
}

stoker_status inputs_open(inputs *inputs, const source_request *request, stoker_error *error) {
  source_set *sources = &inputs->sources;
  inputs->source_tree = inputs->trees;
  place found = {0};
  stoker_status status = open_place(inputs, request, request->path, sources, &found, error);
  inputs->plan.root = found.folder;
  TRY(status);
  size_t length = file_length(request->remote, request->path);
  if (sources->count && length && request->path[length])
    return FAIL(error, STOKER_ERROR_SOURCE,
                "%s leads into a file that has records, and no folders. Give the file itself.",
                request->path);
  if (found.folder.listing && !found.file)
    TRY(open_folder(inputs, request, error));
  if (sources->count == 0)
    return explain_absence(request, error);
  const stoker_pack_options *options = request->options;
  if (!inputs->plan.is_used && (options->labels || options->masks || options->label_type))
    return REFUSE(error,
                  "%s holds records, with labels of their own. --labels, --label-type and --masks "
                  "are for folders and archives of images.",
                  request->path);
  for (size_t i = 0; i < sources->count && request->options->shuffle; i++)
    if (!sources->splits[i].source->get)
      TRY(source_spool(&sources->splits[i].source, request, error));
  return STOKER_OK;
}

void inputs_close(inputs *inputs) {
  source_set_free(&inputs->sources);
  folder_plan_free(&inputs->plan);
  for (size_t i = 0; i < inputs->tree_count; i++) {
    folder_free(&inputs->trees[i].top);
    folder_free(&inputs->trees[i].wrapped);
    listing_close(inputs->trees[i].listing);
    free((char *)inputs->trees[i].request.path);
  }
  inputs->tree_count = 0;
  remote_files_free(&inputs->remote);
}
