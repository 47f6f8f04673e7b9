#include "pack/containers/member.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <strings.h>

#include "pack/file_names.h"

const char *member_obstacle(member_type type) {
  switch (type) {
  case MEMBER_HARD_LINK:
    return "it is a hard link. Make the tar with --hard-dereference.";
  case MEMBER_SYMBOLIC_LINK:
    return "it is a symbolic link, and those in an archive are not followed";
  case MEMBER_SPECIAL:
    return "it is a device, a pipe or a sparse file";
  case MEMBER_ENCRYPTED:
    return "it is encrypted. Unzip it with its password, and pack the folder.";
  case MEMBER_ODD_METHOD:
    return "its compression method, such as Deflate64, is not supported. Unzip it with 7-Zip, and "
           "pack the folder.";
  default:
    return NULL;
  }
}

static bool has_part(const char *path, bool (*is_sought)(const char *part)) {
  for (size_t size; *path; path += size + (path[size] == '/')) {
    size = strcspn(path, "/");
    char part[NAME_MAX + 1];
    snprintf(part, sizeof part, "%.*s", (int)MIN(size, NAME_MAX), path);
    if (strcmp(part, ".") != 0 && is_sought(part))
      return true;
  }
  return false;
}

static bool is_parent(const char *part) {
  return strcmp(part, "..") == 0;
}

const char *path_danger(const char *path) {
  if (path[0] == '/' || (isalpha((unsigned char)path[0]) && strncmp(path + 1, ":/", 2) == 0))
    return "its path is absolute";
  return has_part(path, is_parent) ? "its path has a \"..\"" : NULL;
}

bool path_is_litter(const char *path) {
  return has_part(path, name_is_litter);
}

const char *path_without_dots(const char *path) {
  while (strncmp(path, "./", 2) == 0)
    path += 1 + strspn(path + 1, "/");
  return path;
}

bool text_ends_with(const char *text, const char *end) {
  size_t size = strlen(text), end_size = strlen(end);
  return size >= end_size && strcasecmp(text + size - end_size, end) == 0;
}
