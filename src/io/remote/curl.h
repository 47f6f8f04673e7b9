/* The part of libcurl's stable interface that Stoker uses. The library is opened at run time, so
 * that only those who read URLs need it, and they get the system's, with its security updates. */
#ifndef STOKER_IO_REMOTE_CURL_H
#define STOKER_IO_REMOTE_CURL_H

#include <stdbool.h>
#include <sys/socket.h>

#include "base/error.h"

typedef struct curl_easy curl_easy;
typedef struct curl_multi curl_multi;

typedef struct curl_list {
  char *text;
  struct curl_list *next;
} curl_list;

typedef struct {
  int kind;
  curl_easy *easy;
  union {
    void *pointer;
    int result;
  };
} curl_message;

typedef struct {
  int age;
  const char *version;
  unsigned number;
  const char *host;
  int features;
  const char *tls;
} curl_versions;

typedef struct {
  int family, type, protocol;
  unsigned size;
  struct sockaddr address;
} curl_address;

enum {
  CURLOPT_HTTPGET = 80,
  CURLOPT_HTTP_VERSION = 84,
  CURLOPT_BUFFERSIZE = 98,
  CURLOPT_NOSIGNAL = 99,
  CURLOPT_PROTOCOLS = 181,
  CURLOPT_TCP_KEEPALIVE = 213,
  CURLOPT_PATH_AS_IS = 234,
  CURLOPT_SUPPRESS_CONNECT_HEADERS = 265,
  CURLOPT_WRITEDATA = 10001,
  CURLOPT_URL = 10002,
  CURLOPT_PROXY = 10004,
  CURLOPT_POSTFIELDS = 10015,
  CURLOPT_USERAGENT = 10018,
  CURLOPT_HTTPHEADER = 10023,
  CURLOPT_HEADERDATA = 10029,
  CURLOPT_CUSTOMREQUEST = 10036,
  CURLOPT_CAINFO = 10065,
  CURLOPT_CAPATH = 10097,
  CURLOPT_SSL_CTX_DATA = 10109,
  CURLOPT_OPENSOCKETDATA = 10164,
  CURLOPT_WRITEFUNCTION = 20011,
  CURLOPT_HEADERFUNCTION = 20079,
  CURLOPT_SSL_CTX_FUNCTION = 20108,
  CURLOPT_OPENSOCKETFUNCTION = 20163,
  CURLOPT_POSTFIELDSIZE_LARGE = 30120,
  CURLMOPT_MAXCONNECTS = 6,
  CURLINFO_REDIRECT_URL = 0x10001F,
  CURLINFO_CAINFO = 0x10003D,
  CURLINFO_CAPATH = 0x10003E,
  CURLINFO_SIZE_UPLOAD_T = 0x600007,
  CURL_HTTP_VERSION_1_1 = 2,
  CURLPROTO_HTTP_AND_HTTPS = 3
};

enum {
  CURLE_OK = 0,
  CURLE_URL_MALFORMAT = 3,
  CURLE_COULDNT_RESOLVE_PROXY = 5,
  CURLE_COULDNT_RESOLVE_HOST = 6,
  CURLE_COULDNT_CONNECT = 7,
  CURLE_PARTIAL_FILE = 18,
  CURLE_OUT_OF_MEMORY = 27,
  CURLE_OPERATION_TIMEDOUT = 28,
  CURLE_SSL_CONNECT_ERROR = 35,
  CURLE_ABORTED_BY_CALLBACK = 42,
  CURLE_WRONG_HOST_NAME = 51, /* part of the next since 7.62 */
  CURLE_PEER_FAILED_VERIFICATION = 60,
  CURLE_SSL_CACERT_BADFILE = 77
};

/* Each is X(result, name without "curl_", parameters). */
#define CURL_FUNCTIONS(X)                                                                          \
  X(int, global_init, (long flags))                                                                \
  X(const curl_versions *, version_info, (int age))                                                \
  X(curl_easy *, easy_init, (void))                                                                \
  X(void, easy_cleanup, (curl_easy *))                                                             \
  X(int, easy_setopt, (curl_easy *, int option, ...))                                              \
  X(int, easy_getinfo, (curl_easy *, int what, ...))                                               \
  X(const char *, easy_strerror, (int result))                                                     \
  X(curl_multi *, multi_init, (void))                                                              \
  X(int, multi_cleanup, (curl_multi *))                                                            \
  X(int, multi_setopt, (curl_multi *, int option, ...))                                            \
  X(int, multi_add_handle, (curl_multi *, curl_easy *))                                            \
  X(int, multi_remove_handle, (curl_multi *, curl_easy *))                                         \
  X(int, multi_perform, (curl_multi *, int *running))                                              \
  X(int, multi_wait, (curl_multi *, void *extra, unsigned count, int milliseconds, int *ready))    \
  X(curl_message *, multi_info_read, (curl_multi *, int *left))

typedef struct {
#define DECLARE(result, name, parameters) result(*name) parameters; /* NOLINT */
  CURL_FUNCTIONS(DECLARE)
#undef DECLARE
} curl_functions;

/* Filled in once curl_load has succeeded, which everything in this folder needs. */
extern curl_functions curl;

stoker_status curl_load(stoker_error *error);

/* Sets the function pointer at `member` to a symbol of libcurl or of a library that it uses. False
 * if there is none. */
bool curl_find(const char *symbol, void *member);

enum { SHA256_SIZE = 32, MD5_SIZE = 16 };

/* By libcurl's TLS library, or else the system's OpenSSL. False if there is neither. */
bool sha256(const void *data, size_t size, uint8_t digest[SHA256_SIZE]);

/* As above. False also where the library forbids MD5. */
bool md5(const void *data, size_t size, uint8_t digest[MD5_SIZE]);

#endif
