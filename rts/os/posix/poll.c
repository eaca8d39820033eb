
/* The one poller, made of poll(). A pipe stands for it, and interrupts a wait when another descriptor is armed. */
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { CMMC_OS_READABLE = 1, CMMC_OS_WRITABLE = 4, CMMC_OS_BROKEN = 8, CMMC_OS_NOT_OPEN = 32 };

/* A file is known by its device and inode, since a program may close a descriptor and use its number again. */
struct cmmc_os_file {
  int is_known;
  short events; /* for which it is armed */
  dev_t device;
  ino_t inode;
};

static struct {
  pthread_mutex_t mutex;
  int pipe[2], waiters;
  struct cmmc_os_file own, *files; /* by descriptor */
  size_t count;
} cmmc_os_poller = {.mutex = PTHREAD_MUTEX_INITIALIZER};

CMM_INLINE short cmmc_os_to_poll(u64 events) {
  return (short)((events & CMMC_OS_READABLE ? POLLIN : 0) | (events & CMMC_OS_WRITABLE ? POLLOUT : 0));
}

CMM_INLINE u64 cmmc_os_from_poll(short events) {
  return (u64)((events & POLLIN ? CMMC_OS_READABLE : 0) | (events & POLLOUT ? CMMC_OS_WRITABLE : 0) |
               (events & (POLLERR | POLLHUP) ? CMMC_OS_BROKEN : 0) | (events & POLLNVAL ? CMMC_OS_NOT_OPEN : 0));
}

CMM_INLINE u64 cmmc_os_poll(u64 descriptor, u64 events) {
  struct pollfd request = {.fd = (int)descriptor, .events = cmmc_os_to_poll(events)};
  int before = errno;
  poll(&request, 1, 0);
  errno = before;
  return cmmc_os_from_poll(request.revents);
}

CMM_INLINE int cmmc_os_is_file(int descriptor, const struct cmmc_os_file *file) {
  struct stat status;
  return file->is_known && fstat(descriptor, &status) == 0 && status.st_dev == file->device && status.st_ino == file->inode;
}

CMM_INLINE int cmmc_os_lock_poller(void) {
  pthread_mutex_lock(&cmmc_os_poller.mutex);
  return errno;
}

CMM_INLINE u64 cmmc_os_unlock_poller(s64 result, int errno_before) {
  pthread_mutex_unlock(&cmmc_os_poller.mutex);
  errno = errno_before;
  return (u64)result;
}

CMM_INLINE u64 cmmc_os_new_poller(void) {
  enum { least_own_descriptor = 60 }; /* out of the way of the numbers that a program expects */
  int before = cmmc_os_lock_poller(), *ends = cmmc_os_poller.pipe;
  struct stat status;
  if (pipe(ends) != 0) return cmmc_os_unlock_poller(-errno, before);
  for (int i = 0; i < 2; i++) {
    int higher = fcntl(ends[i], F_DUPFD, least_own_descriptor);
    if (higher >= 0) close(ends[i]), ends[i] = higher;
    fcntl(ends[i], F_SETFD, FD_CLOEXEC);
    fcntl(ends[i], F_SETFL, O_NONBLOCK);
  }
  fstat(ends[0], &status);
  cmmc_os_poller.own = (struct cmmc_os_file){1, 0, status.st_dev, status.st_ino};
  cmmc_os_poller.count = 0;
  return cmmc_os_unlock_poller(ends[0], before);
}

CMM_INLINE u64 cmmc_os_is_poller(u64 descriptor) {
  int before = cmmc_os_lock_poller();
  return cmmc_os_unlock_poller(cmmc_os_is_file((int)descriptor, &cmmc_os_poller.own), before);
}

CMM_INLINE int cmmc_os_make_room(size_t descriptor) {
  size_t count = 2 * descriptor + 1;
  struct cmmc_os_file *files = realloc(cmmc_os_poller.files, count * sizeof *files);
  if (!files) return 0;
  memset(files + cmmc_os_poller.count, 0, (count - cmmc_os_poller.count) * sizeof *files);
  cmmc_os_poller.files = files;
  cmmc_os_poller.count = count;
  return 1;
}

CMM_INLINE u64 cmmc_os_arm(u64 again, u64 descriptor, u64 events) {
  int before = cmmc_os_lock_poller();
  struct stat status;
  if (fstat((int)descriptor, &status) != 0) return cmmc_os_unlock_poller(-EBADF, before);
  if (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)) return cmmc_os_unlock_poller(-EPERM, before);
  if (descriptor >= cmmc_os_poller.count && !cmmc_os_make_room(descriptor)) return cmmc_os_unlock_poller(-ENOMEM, before);
  struct cmmc_os_file *file = &cmmc_os_poller.files[descriptor];
  if (again && !cmmc_os_is_file((int)descriptor, file)) return cmmc_os_unlock_poller(-ENOENT, before);
  *file = (struct cmmc_os_file){1, cmmc_os_to_poll(events), status.st_dev, status.st_ino};
  if (cmmc_os_poller.waiters > 0) cmmc_os_write((u64)cmmc_os_poller.pipe[1], (u64)"", 1);
  return cmmc_os_unlock_poller(0, before);
}

/* Gives events for those requests that are ready and still armed, and disarms them. */
CMM_INLINE s64 cmmc_os_deliver(const struct pollfd *requests, size_t count, u64 place, u64 most) {
  u64 given = 0;
  for (size_t i = 0; i < count && given < most; i++) {
    size_t descriptor = (size_t)requests[i].fd;
    if (requests[i].revents == 0 || descriptor >= cmmc_os_poller.count || cmmc_os_poller.files[descriptor].events == 0) continue;
    struct cmmc_os_file *file = &cmmc_os_poller.files[descriptor];
    file->events = 0;
    if (!cmmc_os_is_file(requests[i].fd, file)) continue; /* the runtime finds that out when it next arms it */
    AT(u64, place + 16 * given) = cmmc_os_from_poll(requests[i].revents);
    AT(u64, place + 16 * given++ + 8) = descriptor;
  }
  return (s64)given;
}

CMM_INLINE u64 cmmc_os_fetch_events(u64 place, u64 most, u64 timeout) {
  int before = cmmc_os_lock_poller(), waits = timeout != 0;
  u64 milliseconds = timeout / 1000000 + (timeout % 1000000 != 0);
  struct pollfd *requests = calloc(cmmc_os_poller.count + 1, sizeof *requests);
  size_t count = 0;
  char drained[64];
  if (!requests) return cmmc_os_unlock_poller(-ENOMEM, before);
  for (size_t i = 0; i < cmmc_os_poller.count; i++) {
    if (cmmc_os_poller.files[i].events) requests[count++] = (struct pollfd){(int)i, cmmc_os_poller.files[i].events, 0};
  }
  requests[count] = (struct pollfd){cmmc_os_poller.pipe[0], POLLIN, 0};
  cmmc_os_poller.waiters += waits;
  pthread_mutex_unlock(&cmmc_os_poller.mutex);

  poll(requests, (nfds_t)(count + 1), milliseconds > INT32_MAX ? INT32_MAX : (int)milliseconds);

  pthread_mutex_lock(&cmmc_os_poller.mutex);
  cmmc_os_poller.waiters -= waits;
  if (waits && requests[count].revents && cmmc_os_is_file(requests[count].fd, &cmmc_os_poller.own)) {
    while (read(requests[count].fd, drained, sizeof drained) > 0) {}
  }
  s64 given = cmmc_os_deliver(requests, count, place, most);
  free(requests);
  return cmmc_os_unlock_poller(given, before);
}
