/* A server on loopback for the files of the current directory, which asks for no signature. */
#ifndef STOKER_TESTS_IO_LOOPBACK_H
#define STOKER_TESTS_IO_LOOPBACK_H

#include <pthread.h>

#include "fixtures.h"

enum { MOST_CLIENTS = 256 };

typedef enum { FAULT_NONE, FAULT_BUSY, FAULT_CUT, FAULT_STALL, FAULT_OLD_KEY } fault;

typedef struct {
  char url[64];
  _Atomic fault fault; /* FAULT_OLD_KEY refuses the access key "OLD" */
  atomic_int faults_left, connections, requests, stalls;
  int listener;
  pthread_t acceptor, threads[MOST_CLIENTS];
  int clients[MOST_CLIENTS];
} loopback;

/* Clears the environment, so that no proxy or AWS setting applies. Skips the test where there is no
 * libcurl. There is one server at a time. */
loopback *loopback_start(void);

/* For cmocka: also leaves the scratch directory. */
int loopback_stop(void **state);

#define server_test(test) cmocka_unit_test_setup_teardown(test, enter_scratch, loopback_stop)

static inline void inject(loopback *server, fault fault, int count) {
  server->fault = fault;
  server->faults_left = count;
}

#endif
