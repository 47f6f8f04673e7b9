#include "io/remote/aws_files.h"

#include <stdlib.h>

#include "io/io.h"
#include "io/remote/settings.h"
#include "io/url.h"

#define BLANKS " \t\r"

enum { LONGEST_FILE = 16 << 20 };

/* ---- Where the files are ---- */

static bool find_file(const char *variable_name, const char *usual, char **path) {
  const char *given = variable(variable_name), *home = variable("HOME");
  given = given ? given : usual;
  if (strncmp(given, "~/", 2) != 0)
    return (*path = path_absolute(given));
  return !home || (*path = path_join(home, given + 2));
}

bool aws_places_find(aws_places *places) {
  const char *chosen = FIRST_SET(variable("AWS_PROFILE"), variable("AWS_DEFAULT_PROFILE"));
  *places = (aws_places){.is_chosen = chosen && strcmp(chosen, "default") != 0};
  return copy_text(chosen ? chosen : "default", &places->profile) &&
         find_file("AWS_CONFIG_FILE", "~/.aws/config", &places->config_path) &&
         find_file("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials", &places->credentials_path);
}

void aws_places_free(aws_places *places) {
  free(places->profile);
  free(places->config_path);
  free(places->credentials_path);
}

/* ---- Their syntax: INI, in which a setting with no value may have settings indented under it ----
 */

typedef struct {
  const char *section, *parent, *name, *value; /* all but `section` are empty for a heading */
} setting;

static char *trim(char *text) {
  text += strspn(text, BLANKS);
  for (size_t size = strlen(text); size && strchr(BLANKS, text[size - 1]); size--)
    text[size - 1] = '\0';
  return text;
}

/* Cuts `text` up, and appends a `setting` for each line that has one. */
static bool parse(char *text, byte_buffer *settings) {
  const char *section = "", *parent = "";
  size_t parent_indent = 0;
  for (char *line; (line = strsep(&text, "\n"));) {
    size_t indent = strspn(line, BLANKS);
    char *rest = line + indent;
    setting found = {section, "", "", ""};
    if (*rest == '[') {
      rest++;
      section = found.section = trim(strsep(&rest, "]"));
      parent = "";
    } else if (*rest != '#' && *rest != ';' && strchr(rest, '=')) {
      found.name = trim(strsep(&rest, "="));
      found.value = trim(rest);
      if (*parent && indent > parent_indent) {
        found.parent = parent;
      } else {
        parent = *found.value ? "" : found.name;
        parent_indent = indent;
      }
    } else {
      continue;
    }
    if (buffer_append(settings, &found, sizeof found, NULL) != STOKER_OK)
      return false;
  }
  return true;
}

static int read_settings(const char *path, byte_buffer *text, byte_buffer *settings) {
  int failure = path ? io_read_file(&io_posix, path, LONGEST_FILE, text) : ENOENT;
  /* People switch a file off by naming /dev/null, and services run with another user's HOME. */
  if (failure == ENOENT || failure == ENOTDIR || failure == ESPIPE || failure == EACCES)
    return 0;
  if (failure)
    return io_explain("can't read %s: %s.", path, strerror(failure));
  return buffer_append(text, "", 1, NULL) == STOKER_OK && parse((char *)text->data, settings)
             ? 0
             : ENOMEM;
}

/* A section is "[name]", or "[kind name]". */
typedef struct section {
  const byte_buffer *settings;
  const char *kind, *name;
} section;

static bool is_in(const section *section, const setting *setting) {
  const char *name = setting->section;
  size_t size = strlen(section->kind);
  if (size && strncmp(name, section->kind, size) == 0 && strspn(name + size, BLANKS))
    name += size + strspn(name + size, BLANKS);
  else if (size && strcmp(name, "default") != 0)
    return false;
  return section->name && strcmp(name, section->name) == 0;
}

/* The last value that is given, or NULL. */
static const char *look_up(const section *section, const char *parent, const char *name) {
  const setting *settings = (const setting *)section->settings->data;
  const char *value = NULL;
  for (size_t i = 0; i < section->settings->size / sizeof *settings; i++)
    if (is_in(section, &settings[i]) && strcasecmp(settings[i].parent, parent) == 0 &&
        strcasecmp(settings[i].name, name) == 0)
      value = settings[i].value;
  return value;
}

/* ---- Their meaning ---- */

static void take_keys(const section *section, stoker_credentials *keys) {
  if (keys->access_key)
    return;
  keys->access_key = FIRST_SET(look_up(section, "", "aws_access_key_id"));
  keys->secret_key = look_up(section, "", "aws_secret_access_key");
  keys->session_token = FIRST_SET(look_up(section, "", "aws_session_token"),
                                  look_up(section, "", "aws_security_token"));
}

static void take_section(const section *section, const byte_buffer *config, aws_profile *profile) {
  static const char *const other_sources[] = {"role_arn", "sso_session", "sso_start_url",
                                              "credential_process"};
  profile->exists |= look_up(section, "", "") != NULL;
  take_keys(section, &profile->keys);
  const struct section services = {config, "services", look_up(section, "", "services")};
  profile->keys.endpoint =
      FIRST_SET(profile->keys.endpoint, look_up(&services, "s3", "endpoint_url"),
                look_up(section, "s3", "endpoint_url"), look_up(section, "", "endpoint_url"));
  profile->keys.region = FIRST_SET(profile->keys.region, look_up(section, "", "region"));
  profile->ca_bundle = FIRST_SET(profile->ca_bundle, look_up(section, "", "ca_bundle"));
  profile->addressing_style =
      FIRST_SET(profile->addressing_style, look_up(section, "s3", "addressing_style"));
  for (size_t i = 0; i < COUNT_OF(other_sources); i++)
    if (look_up(section, "", other_sources[i]))
      profile->other_source = other_sources[i];
}

int aws_profile_read(const aws_places *places, aws_profile *profile) {
  *profile = (aws_profile){0};
  byte_buffer credentials = {0}, config = {0};
  int failure = read_settings(places->credentials_path, &profile->texts[0], &credentials);
  if (!failure)
    failure = read_settings(places->config_path, &profile->texts[1], &config);
  if (!failure) {
    take_section(&(section){&credentials, "", places->profile}, &config, profile);
    take_section(&(section){&config, "profile", places->profile}, &config, profile);
  }
  buffer_free(&credentials);
  buffer_free(&config);
  return failure;
}

void aws_profile_free(aws_profile *profile) {
  buffer_free(&profile->texts[0]);
  buffer_free(&profile->texts[1]);
}
