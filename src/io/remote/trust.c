#include "io/remote/trust.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "io/io.h"
#include "io/remote/settings.h"

/* As libcurl sets them: any certificate in the bundle may end a chain. */
enum { X509_TRUSTED_FIRST = 0x8000, X509_PARTIAL_CHAIN = 0x80000 };

struct trust {
  char *bundle, *folder;
  const char *system_bundle, *system_folder;
  bool is_shared;
  struct {
    void *(*create)(void);
    void (*destroy)(void *store);
    int (*load)(void *store, const char *file, const char *folder);
    int (*set_flags)(void *store, unsigned long flags);
    int (*retain)(void *store);
    void (*hand_over)(void *tls_context, void *store);
  } openssl;
  pthread_mutex_t loading; /* taken only inside libcurl, so never held at a fork */
  void *store;
};

static bool find_openssl(trust *trust) {
  const char *tls = curl.version_info(0)->tls;
  return tls && strncmp(tls, "OpenSSL/", strlen("OpenSSL/")) == 0 &&
         curl_find("X509_STORE_new", (void *)&trust->openssl.create) &&
         curl_find("X509_STORE_free", (void *)&trust->openssl.destroy) &&
         curl_find("X509_STORE_load_locations", (void *)&trust->openssl.load) &&
         curl_find("X509_STORE_set_flags", (void *)&trust->openssl.set_flags) &&
         curl_find("X509_STORE_up_ref", (void *)&trust->openssl.retain) &&
         curl_find("SSL_CTX_set_cert_store", (void *)&trust->openssl.hand_over);
}

/* libcurl says where it would look only since 7.84. */
static void find_system_files(trust *trust) {
  static const char *const usual[] = {"/etc/ssl/certs/ca-certificates.crt",
                                      "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem"};
  curl_easy *easy = curl.easy_init();
  if (easy) {
    curl.easy_getinfo(easy, CURLINFO_CAINFO, &trust->system_bundle);
    curl.easy_getinfo(easy, CURLINFO_CAPATH, &trust->system_folder);
    curl.easy_cleanup(easy);
  }
  for (size_t i = 0; i < COUNT_OF(usual) && !trust->system_bundle; i++)
    if (access(usual[i], R_OK) == 0)
      trust->system_bundle = usual[i];
}

trust *trust_create(const char *bundle) {
  trust *trust = calloc(1, sizeof *trust);
  if (!trust)
    return NULL;
  pthread_mutex_init(&trust->loading, NULL);
  bundle = FIRST_SET(bundle, variable("AWS_CA_BUNDLE"), variable("CURL_CA_BUNDLE"),
                     variable("REQUESTS_CA_BUNDLE"), variable("SSL_CERT_FILE"));
  const char *folder = variable("SSL_CERT_DIR");
  trust->bundle = bundle ? path_absolute(bundle) : NULL;
  trust->folder = folder ? strdup(folder) : NULL;
  if ((bundle && !trust->bundle) || (folder && !trust->folder)) {
    trust_destroy(trust);
    return NULL;
  }
  if (!bundle)
    find_system_files(trust);
  trust->is_shared = (bundle || trust->system_bundle) && find_openssl(trust);
  return trust;
}

void trust_destroy(trust *trust) {
  if (!trust)
    return;
  if (trust->store)
    trust->openssl.destroy(trust->store);
  pthread_mutex_destroy(&trust->loading);
  free(trust->bundle);
  free(trust->folder);
  free(trust);
}

const char *trust_bundle(const trust *trust) {
  return trust->bundle;
}

static void *load_store(const trust *trust) {
  void *store = trust->openssl.create();
  if (store && trust->openssl.set_flags(store, X509_TRUSTED_FIRST | X509_PARTIAL_CHAIN) &&
      trust->openssl.load(store, FIRST_SET(trust->bundle, trust->system_bundle),
                          FIRST_SET(trust->folder, trust->system_folder)))
    return store;
  trust->openssl.destroy(store);
  return NULL;
}

static int share_store(curl_easy *easy, void *tls_context, void *context) {
  (void)easy;
  trust *trust = context;
  pthread_mutex_lock(&trust->loading);
  void *store = trust->store = trust->store ? trust->store : load_store(trust);
  pthread_mutex_unlock(&trust->loading);
  if (!store || !trust->openssl.retain(store))
    return CURLE_SSL_CACERT_BADFILE;
  trust->openssl.hand_over(tls_context, store);
  return CURLE_OK;
}

bool trust_apply(trust *trust, curl_easy *easy) {
  /* With no files of its own, a libcurl that ignored the shared store would trust nobody. */
  bool shares = trust->is_shared && !curl.easy_setopt(easy, CURLOPT_SSL_CTX_FUNCTION, share_store);
  if (shares)
    curl.easy_setopt(easy, CURLOPT_SSL_CTX_DATA, trust);
  if ((shares || trust->bundle || trust->folder) &&
      curl.easy_setopt(easy, CURLOPT_CAPATH, shares ? NULL : trust->folder) == CURLE_OUT_OF_MEMORY)
    return false;
  return !(shares || trust->bundle) ||
         curl.easy_setopt(easy, CURLOPT_CAINFO, shares ? NULL : trust->bundle) == CURLE_OK;
}
