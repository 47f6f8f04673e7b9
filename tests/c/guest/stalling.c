/* Replaces pread, in a C test or preloaded into Python, to act as a mount that hangs. While the
 * current directory has a link named "stalled", reads of the file behind it don't return. Those
 * of the file behind one named "failing" give EIO. */
#include <errno.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PAUSE_MICROSECONDS = 10000 };

static bool is_behind(const char *link, int descriptor) {
  struct stat linked, own;
  return stat(link, &linked) == 0 && fstat(descriptor, &own) == 0 && linked.st_ino == own.st_ino &&
         linked.st_dev == own.st_dev;
}

ssize_t read_unless_stalled(int descriptor, void *to, size_t size,
                            off64_t offset) __asm__("pread64")
    __attribute__((visibility("default")));

ssize_t read_unless_stalled(int descriptor, void *to, size_t size, off64_t offset) {
  while (is_behind("stalled", descriptor))
    usleep(PAUSE_MICROSECONDS);
  if (is_behind("failing", descriptor)) {
    errno = EIO;
    return -1;
  }
  return syscall(SYS_pread64, descriptor, to, size, offset);
}
