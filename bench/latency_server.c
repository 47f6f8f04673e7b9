/* latency_server FOLDER MILLISECONDS: serves a folder on loopback, as little of HTTP as loaders
 * need, and waits before each answer. It prints its port, and then for each line on its input, the
 * requests and bytes served since the last. It shares the cores, so files go out by sendfile. */
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LONGEST_HEAD = 8192, BACKLOG = 4096, DECIMAL = 10, MICROSECONDS_PER_MS = 1000 };

static int listener;
static long delay_ms;
static atomic_long requests, bytes_sent;

static bool read_request(int client, char request[LONGEST_HEAD]) {
  for (size_t size = 0; size < LONGEST_HEAD - 1;) {
    ssize_t count = read(client, request + size, LONGEST_HEAD - 1 - size);
    if (count <= 0)
      return false;
    request[size += count] = '\0';
    if (strstr(request, "\r\n\r\n"))
      return true;
  }
  return false;
}

static bool send_file(int client, int file, const char *request) {
  struct stat status;
  if (fstat(file, &status))
    return false;
  off_t first = 0, end = status.st_size;
  char head[LONGEST_HEAD], content_range[LONGEST_HEAD / 2] = "";
  char *range = strcasestr(request, "\nrange: bytes=");
  if (range) {
    first = strtol(strchr(range, '=') + 1, &range, DECIMAL);
    off_t last = range[1] == '\r' ? end : strtol(range + 1, NULL, DECIMAL);
    end = last < end ? last + 1 : end;
    snprintf(content_range, sizeof content_range, "Content-Range: bytes %ld-%ld/%ld\r\n", first,
             end - 1, status.st_size);
  }
  int size =
      snprintf(head, sizeof head,
               "HTTP/1.1 %s\r\nContent-Length: %ld\r\n%sETag: \"%lu\"\r\n"
               "Last-Modified: Thu, 01 Jan 2015 00:00:00 GMT\r\n\r\n",
               range ? "206 Partial Content" : "200 OK", end - first, content_range, status.st_ino);
  bool has_body = strncmp(request, "GET", strlen("GET")) == 0 && first < end;
  if (send(client, head, size, has_body ? MSG_MORE : 0) != size)
    return false;
  while (has_body && first < end) {
    ssize_t count = sendfile(client, file, &first, end - first);
    if (count <= 0)
      return false;
    bytes_sent += count;
  }
  return true;
}

static bool answer(int client, const char *request) {
  char path[LONGEST_HEAD];
  if (sscanf(request, "%*s /%[^ ?]", path) != 1 || path[0] == '/' || strstr(path, ".."))
    return false;
  requests++;
  if (delay_ms)
    usleep(delay_ms * MICROSECONDS_PER_MS);
  int file = open(path, O_RDONLY);
  if (file < 0)
    return dprintf(client, "HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n") > 0;
  bool is_sent = send_file(client, file, request);
  close(file);
  return is_sent;
}

static bool start_thread(void *(*run)(void *)) {
  pthread_t thread;
  return pthread_create(&thread, NULL, run, NULL) == 0 && pthread_detach(thread) == 0;
}

/* Each connection's thread starts the one that waits for the next. */
static void *serve(void *unused) {
  int client = accept(listener, NULL, NULL);
  if (client < 0 || !start_thread(serve))
    _exit(1);
  setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
  char request[LONGEST_HEAD];
  while (read_request(client, request) && answer(client, request))
    continue;
  close(client);
  return unused;
}

int main(int count, char **arguments) {
  if (count != 3 || chdir(arguments[1]))
    return 2;
  delay_ms = strtol(arguments[2], NULL, DECIMAL);
  signal(SIGPIPE, SIG_IGN);
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  listener = socket(AF_INET, SOCK_STREAM, 0);
  if (listener < 0 || bind(listener, (struct sockaddr *)&address, size) ||
      listen(listener, BACKLOG) || getsockname(listener, (struct sockaddr *)&address, &size) ||
      !start_thread(serve))
    return 1;
  setvbuf(stdout, NULL, _IOLBF, 0);
  printf("%d\n", ntohs(address.sin_port));
  while (getchar() != EOF)
    printf("%ld %ld\n", atomic_exchange(&requests, 0), atomic_exchange(&bytes_sent, 0));
  return 0;
}
