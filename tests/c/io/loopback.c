#include "loopback.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "io/remote/curl.h"

enum { LONGEST_REQUEST = 4096 };

static loopback server;

static bool send_range(int client, const char *request, bool is_cut) {
  char path[LONGEST_REQUEST];
  char *range = strstr(request, "bytes=");
  int file = range && sscanf(request, "GET /%s", path) == 1 ? open(path, O_RDONLY) : -1;
  if (file < 0)
    return dprintf(client, "HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n") > 0;
  off_t size = lseek(file, 0, SEEK_END), first = strtol(range + strlen("bytes="), &range, 10);
  off_t last = strtol(range + 1, NULL, 10), end = MIN(last + 1, size);
  dprintf(client,
          "HTTP/1.1 206 Partial\r\nContent-Length: %ld\r\nContent-Range: bytes %ld-%ld/%ld\r\n\r\n",
          end - first, first, end - 1, size);
  end -= is_cut ? (end - first) / 2 : 0;
  while (first < end && sendfile(client, file, &first, end - first) > 0)
    continue;
  close(file);
  return !is_cut;
}

static bool answer(int client, const char *request) {
  server.requests++;
  fault fault = server.faults_left-- > 0 ? server.fault : FAULT_NONE;
  if (fault == FAULT_STALL)
    return ++server.stalls;
  if (fault == FAULT_BUSY || (fault == FAULT_OLD_KEY && strstr(request, "Credential=OLD/")))
    return dprintf(client, "HTTP/1.1 %d No\r\nContent-Length: 2\r\n\r\nno",
                   fault == FAULT_BUSY ? 503 : 403) > 0;
  return send_range(client, request, fault == FAULT_CUT);
}

static void *serve(void *context) {
  int client = *(int *)context;
  setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
  char request[LONGEST_REQUEST];
  size_t size = 0;
  for (ssize_t count; (count = read(client, request + size, sizeof request - 1 - size)) > 0;) {
    request[size += count] = '\0';
    if (!strstr(request, "\r\n\r\n"))
      continue;
    if (!answer(client, request))
      break;
    size = 0;
  }
  shutdown(client, SHUT_RDWR);
  return NULL;
}

static void *accept_all(void *unused) {
  for (int i = 0;
       i < MOST_CLIENTS && (server.clients[i] = accept(server.listener, NULL, NULL)) >= 0; i++) {
    server.connections++;
    pthread_create(&server.threads[i], NULL, serve, &server.clients[i]);
  }
  return unused;
}

loopback *loopback_start(void) {
  clearenv();
  if (curl_load(NULL) != STOKER_OK)
    skip();
  signal(SIGPIPE, SIG_IGN);
  server = (loopback){.listener = socket(AF_INET, SOCK_STREAM, 0)};
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  assert_int_equal(bind(server.listener, (struct sockaddr *)&address, size), 0);
  assert_int_equal(listen(server.listener, MOST_CLIENTS), 0);
  assert_int_equal(getsockname(server.listener, (struct sockaddr *)&address, &size), 0);
  snprintf(server.url, sizeof server.url, "http://127.0.0.1:%d", ntohs(address.sin_port));
  assert_int_equal(pthread_create(&server.acceptor, NULL, accept_all, NULL), 0);
  return &server;
}

int loopback_stop(void **state) {
  if (server.url[0]) {
    shutdown(server.listener, SHUT_RDWR);
    pthread_join(server.acceptor, NULL);
    close(server.listener);
    for (int i = 0; i < server.connections; i++) {
      shutdown(server.clients[i], SHUT_RDWR);
      pthread_join(server.threads[i], NULL);
      close(server.clients[i]);
    }
    server.url[0] = '\0';
  }
  return leave_scratch(state);
}
