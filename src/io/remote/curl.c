#include "io/remote/curl.h"

#include <dlfcn.h>

#include "base/bytes.h"
#include "io/remote/locks.h"

enum { OLDEST_VERSION = 0x073D00, GLOBAL_DEFAULT = 3, GNUTLS_MD5 = 2, GNUTLS_SHA256 = 6 };

#define INSTALL_IT "Install it, as with `apt install libcurl4` or `dnf install libcurl`."

curl_functions curl;

static pthread_once_t loaded = PTHREAD_ONCE_INIT;
static stoker_status load_status;
static stoker_error load_error;
static void *library;
static uint8_t *(*openssl_sha256)(const void *data, size_t size, uint8_t *digest);
static const void *(*openssl_md5)(void);
static int (*openssl_hash)(const void *data, size_t size, uint8_t *digest, unsigned *digest_size,
                           const void *algorithm, void *engine);
static int (*gnutls_hash)(int algorithm, const void *data, size_t size, void *digest);

static void *open_first(const char *const *names) {
  void *opened = NULL;
  for (; *names && !opened; names++)
    opened = dlopen(*names, RTLD_NOW | RTLD_LOCAL);
  return opened;
}

static bool find_in(void *opened, const char *symbol, void *member) {
  void *address = opened ? dlsym(opened, symbol) : NULL;
  memcpy(member, (const void *)&address, sizeof address);
  return address;
}

bool curl_find(const char *symbol, void *member) {
  return find_in(library, symbol, member);
}

/* OpenSSL's plain MD5 function aborts where MD5 is forbidden. */
static bool find_openssl(void *opened) {
  find_in(opened, "EVP_md5", (void *)&openssl_md5);
  find_in(opened, "EVP_Digest", (void *)&openssl_hash);
  return find_in(opened, "SHA256", (void *)&openssl_sha256);
}

static void find_hashes(void) {
  static const char *const openssl[] = {"libcrypto.so.3", "libcrypto.so.1.1", NULL};
  if (!find_openssl(library) && !curl_find("gnutls_hash_fast", (void *)&gnutls_hash))
    find_openssl(open_first(openssl));
}

static stoker_status open_library(stoker_error *error) {
  static const char *const names[] = {"libcurl.so.4", "libcurl-gnutls.so.4", NULL};
  library = open_first(names);
  if (!library)
    return FAIL(error, STOKER_ERROR_UNSUPPORTED,
                "reading URLs needs libcurl, and libcurl.so.4 can't be loaded. " INSTALL_IT);
  bool is_whole = true;
#define FIND(result, name, parameters) is_whole &= curl_find("curl_" #name, (void *)&curl.name);
  CURL_FUNCTIONS(FIND)
#undef FIND
  if (!is_whole || curl.version_info(0)->number < OLDEST_VERSION)
    return FAIL(error, STOKER_ERROR_UNSUPPORTED,
                "reading URLs needs libcurl 7.61 or later, and this one is older. " INSTALL_IT);
  int result = curl.global_init(GLOBAL_DEFAULT);
  if (result != CURLE_OK)
    return FAIL(error, STOKER_ERROR_IO, "libcurl can't start: %s.", curl.easy_strerror(result));
  find_hashes();
  return STOKER_OK;
}

static void load(void) {
  load_status = open_library(&load_error);
}

stoker_status curl_load(stoker_error *error) {
  foreign_code_enter();
  pthread_once(&loaded, load);
  foreign_code_leave();
  return load_status == STOKER_OK ? STOKER_OK : FAIL(error, load_status, "%s", load_error.message);
}

bool sha256(const void *data, size_t size, uint8_t digest[SHA256_SIZE]) {
  foreign_code_enter();
  bool done = openssl_sha256 ? openssl_sha256(data, size, digest) != NULL
                             : gnutls_hash && gnutls_hash(GNUTLS_SHA256, data, size, digest) == 0;
  foreign_code_leave();
  return done;
}

bool md5(const void *data, size_t size, uint8_t digest[MD5_SIZE]) {
  foreign_code_enter();
  bool done = openssl_md5 && openssl_hash
                  ? openssl_hash(data, size, digest, NULL, openssl_md5(), NULL) == 1
                  : gnutls_hash && gnutls_hash(GNUTLS_MD5, data, size, digest) == 0;
  foreign_code_leave();
  return done;
}
