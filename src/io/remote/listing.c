#include "io/remote/listing.h"

#include <ctype.h>
#include <stdlib.h>

#include "io/io.h"
#include "io/remote/fetch.h"

enum { LONGEST_KEY = 1024, ENCODED_KEY_SIZE = 3 * LONGEST_KEY + 1, TOKEN_SIZE = 4096 };

#define NO_LISTING                                                                                 \
  "the server's answer is not a whole listing, as ListObjectsV2 gives. Check the endpoint."

typedef struct listing {
  const char *prefix;
  char *(*query)(const char *prefix, const char *token);
  int (*visit_page)(const struct listing *listing, const char *xml);
  int (*visit)(void *context, const char *name);
  object_visitor *visit_object; /* in its place, for all that lies below */
  void *context;
  char token[TOKEN_SIZE];    /* of the next page, or empty */
  char landmark[TOKEN_SIZE]; /* an earlier one, renewed ever more rarely, to show any circle */
  uint64_t pages;
} listing;

/* The page's own Prefix comes out as an empty name, as a folder's placeholder does. */
static int visit_all(const listing *listing, const char *xml, const char *element) {
  size_t skipped = strlen(listing->prefix);
  int failure = 0;
  for (char key[LONGEST_KEY + 1]; !failure && xml_next(&xml, element, key, sizeof key);) {
    if (strncmp(key, listing->prefix, skipped) != 0)
      continue;
    char *name = key + skipped;
    name[strcspn(name, "/")] = '\0';
    if (*name && strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
      failure = listing->visit(listing->context, name);
  }
  return failure;
}

static int visit_names(const listing *listing, const char *xml) {
  int failure = visit_all(listing, xml, "Key");
  return failure ? failure : visit_all(listing, xml, "Prefix");
}

/* S3 encodes keys as a form does, and XML could not hold all of them otherwise. */
static void decode_key(char *key) {
  for (char *plus = key; (plus = strchr(plus, '+'));)
    *plus = ' ';
  url_decode(key);
}

static int visit_objects(const listing *listing, const char *xml) {
  enum { DECIMAL = 10 };
  bool is_encoded = strstr(xml, "<EncodingType>url<");
  int failure = 0;
  while (!failure && (xml = strstr(xml, "<Contents>"))) {
    const char *after_key = xml, *after_size = xml;
    char key[ENCODED_KEY_SIZE], size[sizeof "18446744073709551615"];
    if (!(xml = strstr(xml, "</Contents>")) || !xml_next(&after_key, "Key", key, sizeof key) ||
        !xml_next(&after_size, "Size", size, sizeof size) || after_key > xml || after_size > xml ||
        !isdigit((unsigned char)*size))
      return io_explain(NO_LISTING);
    if (is_encoded)
      decode_key(key);
    if (strncmp(key, listing->prefix, strlen(listing->prefix)) != 0)
      return io_explain(NO_LISTING);
    failure = listing->visit_object(listing->context, key, strtoull(size, NULL, DECIMAL));
  }
  return failure;
}

static int fetch_page(site *site, const listing *listing, http_answer *answer) {
  char *query = listing->query(listing->prefix, *listing->token ? listing->token : NULL);
  connection *connection;
  int failure = query ? connection_borrow(site, &connection) : ENOMEM;
  if (!failure) {
    failure = fetch(site, connection, query, 0, (scatter){0}, answer);
    connection_return(connection);
  }
  free(query);
  return failure;
}

/* A listing that ended early would pass for a smaller folder. */
static int read_page(listing *listing, const char *xml) {
  char next[TOKEN_SIZE];
  xml_next(&(const char *){xml}, "NextContinuationToken", next, sizeof next);
  if (!strstr(xml, "</ListBucketResult>") || (!*next && strstr(xml, "<IsTruncated>true<")))
    return io_explain(NO_LISTING);
  if (*next && strcmp(next, listing->landmark) == 0)
    return io_explain("the server's listing never ends.");
  if ((listing->pages & (listing->pages + 1)) == 0)
    memcpy(listing->landmark, next, strlen(next) + 1);
  listing->pages++;
  memcpy(listing->token, next, strlen(next) + 1);
  return listing->visit_page(listing, xml);
}

static int list_pages(site *site, listing *listing) {
  int failure;
  do {
    http_answer answer;
    if ((failure = fetch_page(site, listing, &answer)))
      return failure;
    failure = read_page(listing, http_text(&answer));
    buffer_free(&answer.text);
  } while (!failure && *listing->token);
  return failure;
}

int list_folder(site *site, const char *name, int (*visit)(void *context, const char *name),
                void *context) {
  if (!site->credentials)
    return io_explain(
        "HTTP has no way to list a folder. Use an s3:// URL, or copy the files here.");
  text_span inner = span_without_slashes(span_of(name));
  char *folder =
      text_format("%.*s/%.*s%s", SPAN(site->parts.path), SPAN(inner), inner.size ? "/" : "");
  if (!folder)
    return ENOMEM;
  listing listing = {folder + 1, s3_listing_query, visit_names, .visit = visit, .context = context};
  int failure = list_pages(site, &listing);
  free(folder);
  return failure;
}

int list_objects(site *site, const char *prefix, object_visitor *visit, void *context) {
  listing listing = {prefix, s3_deep_listing_query, visit_objects, .visit_object = visit,
                     .context = context};
  int failure = list_pages(site, &listing);
  return failure == ENOENT ? io_explain("the server has no such bucket. Check the URL.") : failure;
}
