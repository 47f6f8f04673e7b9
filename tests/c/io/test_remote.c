/* Many threads on one remote table. tests/python has each kind of answer and message. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/threads.h"
#include "loopback.h"

enum { RECORDS = 200, THREADS = 24 };

typedef struct {
  store *store;
  atomic_bool is_given_up;
  atomic_int next, right, failed;
} crowd;

static void *read_records(void *context) {
  crowd *crowd = context;
  io_give_up_when(&crowd->is_given_up);
  for (int record; (record = crowd->next++) < RECORDS;) {
    bool is_right = false;
    crowd->failed += read_made_up(crowd->store, record, 0, &is_right, NULL) != STOKER_OK;
    crowd->right += is_right;
  }
  io_give_up_when(NULL);
  return NULL;
}

static void assert_all_read(store *store) {
  crowd crowd = {.store = store};
  thread_pool pool;
  assert_ok(thread_pool_start(&pool, THREADS, "test", read_records, &crowd, &last_error));
  thread_pool_join(&pool);
  assert_int_equal(crowd.right, RECORDS);
}

static store *open_set(const char *server, const stoker_dataset_options *options) {
  if (!exists("set"))
    assert_ok(write_made_up("set", (made_up){.records = RECORDS, .shard_size = 8 << 10}));
  char url[PATH_MAX];
  snprintf(url, sizeof url, "%s/set", server);
  store *store;
  assert_ok(store_connect(url, options, &store, &last_error));
  return store;
}

static void test_threads_share_as_many_connections_as_the_descriptor_limit_allows(void **state) {
  (void)state;
  loopback *server = loopback_start();
  struct rlimit before;
  getrlimit(RLIMIT_NOFILE, &before);
  setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, before.rlim_max});
  store *store = open_set(server->url, NULL);
  assert_all_read(store);
  setrlimit(RLIMIT_NOFILE, &before);
  assert_in_range(server->connections, 1, 8);
  store_release(store);
}

static void test_faults_in_a_crowd_lose_nothing_and_the_cache_then_serves_all(void **state) {
  (void)state;
  loopback *server = loopback_start();
  stoker_dataset_options options = {.cache = "cache"};
  store *store = open_set(server->url, NULL);
  inject(server, FAULT_BUSY, 3);
  assert_all_read(store);
  store_release(store);
  store = open_set(server->url, &options);
  inject(server, FAULT_CUT, 20);
  assert_all_read(store);
  store_release(store);
  store = open_set(server->url, &options);
  server->requests = 0;
  assert_all_read(store);
  assert_int_equal(server->requests, 0);
  store_release(store);
}

static void test_stalled_threads_give_up_when_told(void **state) {
  (void)state;
  loopback *server = loopback_start();
  setenv("STOKER_URL_TIMEOUT", "1000", 1);
  crowd crowd = {.store = open_set(server->url, NULL)};
  inject(server, FAULT_STALL, INT_MAX);
  thread_pool pool;
  assert_ok(thread_pool_start(&pool, THREADS, "test", read_records, &crowd, &last_error));
  while (!server->stalls)
    io_pause(1);
  crowd.is_given_up = true;
  thread_pool_join(&pool);
  assert_int_equal(crowd.failed, RECORDS);
  inject(server, FAULT_NONE, 0);
  assert_all_read(crowd.store);
  store_release(crowd.store);
}

typedef struct {
  const char *endpoint;
  int calls; /* not atomic: they must come one at a time */
} key_giver;

static int give_keys(void *context, stoker_credentials *keys) {
  key_giver *giver = context;
  *keys = (stoker_credentials){.access_key = giver->calls++ ? "NEW" : "OLD",
                               .secret_key = "secret",
                               .endpoint = giver->endpoint};
  return 0;
}

static void test_threads_that_are_refused_together_ask_for_keys_once(void **state) {
  (void)state;
  loopback *server = loopback_start();
  key_giver giver = {.endpoint = server->url};
  assert_int_equal(symlink(".", "bucket"), 0);
  store *store = open_set("s3://bucket",
                          &(stoker_dataset_options){.credentials = give_keys, .context = &giver});
  inject(server, FAULT_OLD_KEY, INT_MAX);
  assert_all_read(store);
  assert_int_equal(giver.calls, 2);
  store_release(store);
}

static void test_a_forked_child_takes_a_connection_of_its_own(void **state) {
  (void)state;
  loopback *server = loopback_start();
  crowd crowd = {.store = open_set(server->url, NULL)};
  pid_t child = fork();
  read_records(&crowd);
  if (child == 0)
    _exit(crowd.right != RECORDS);
  int status;
  assert_int_equal(waitpid(child, &status, 0), child);
  assert_int_equal(status, 0);
  assert_int_equal(crowd.right, RECORDS);
  assert_int_equal(server->connections, 2);
  store_release(crowd.store);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      server_test(test_threads_share_as_many_connections_as_the_descriptor_limit_allows),
      server_test(test_faults_in_a_crowd_lose_nothing_and_the_cache_then_serves_all),
      server_test(test_stalled_threads_give_up_when_told),
      server_test(test_threads_that_are_refused_together_ask_for_keys_once),
      server_test(test_a_forked_child_takes_a_connection_of_its_own),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
