/* The folder that a URL names, and how to ask its server for a file. Any number of threads may use
 * a site at once. What gives an int gives 0 or a table's failure. */
#ifndef STOKER_IO_REMOTE_SITE_H
#define STOKER_IO_REMOTE_SITE_H

#include "io/remote/credentials.h"
#include "io/remote/http.h"
#include "io/remote/s3.h"

typedef struct {
  char *url;       /* as given, with its secrets */
  url_parts parts; /* of `url`. The path has no "/" at its end */
  http_client client;
  int attempts;
  atomic_bool has_answered;

  credentials *credentials; /* NULL unless it is on S3 */
  s3_style style;
  char region[REGION_SIZE]; /* where the server says that the bucket is. Under remote_lock */
} site;

/* Asks nothing yet. Close it also after a failure. */
stoker_status site_open(site *site, const char *url, const stoker_dataset_options *options,
                        stoker_error *error);
void site_close(site *site);

/* What site_request takes for the file `name` in the folder, or NULL if memory runs out. */
char *site_path(const site *site, const char *name);

/* The same for any file on its server, by the path that its URL has after the first "/". */
char *site_key_path(const site *site, const char *key);

/* Sets the request's URL and headers. `keys` is NULL unless the site is on S3. `region` gets what
 * they are for. */
int site_request(site *site, const aws_keys *keys, const char *path, http_request *request,
                 char region[REGION_SIZE]);

/* Sets the URL for a redirect's target, which gets the site's password only if it is the site. */
int site_redirect(const site *site, const char *location, http_request *request);

/* Takes the server's word for the bucket's region. False if it gives none, or the one `used`. */
bool site_learn_region(site *site, const http_answer *answer, const char *used);

#endif
