// Waiting for descriptors, with epoll.
#pragma once

// The bits of events, which epoll and poll share.
#define OS_READABLE 1
#define OS_WRITABLE 4
#define OS_BROKEN   0x18 // an error, or the other end has hung up
#define OS_NOT_OPEN 0x20
#define EPOLLONESHOT 0x40000000

#define OS_ARM_NEW   1 // EPOLL_CTL_ADD
#define OS_ARM_AGAIN 3 // EPOLL_CTL_MOD, which gives -ENOENT for a file that the poller has not met

#ifdef TARGET_amd64
#define OS_EVENT_BYTES 12 // it is packed
#else
#define OS_EVENT_BYTES 16
#endif
#define OS_EVENT_BITS(event) bits32[event]
#define OS_EVENT_DESCRIPTOR(event) W_[(event) + OS_EVENT_BYTES - 8]

#define OS_FETCH_EVENTS(poller, place, most, timeout) \
  prim %syscall(SYS_epoll_pwait, poller, place, most, ((timeout) + 999999) / 1000000, 0, 0)

#ifdef OS_WITH_THREADS
static os_new_poller() {
  (W_ poller) = prim %syscall(SYS_epoll_create1, O_CLOEXEC);
  jump os_claim_descriptor(poller, POLLER_MARK);
}

// A regular file, which is always ready, gives -EPERM.
static os_arm(W_ poller, W_ how, W_ descriptor, W_ events) {
  W_ event, error;
  reserve 2 = event {
    OS_EVENT_BITS(event) = %lobits32(events | EPOLLONESHOT);
    OS_EVENT_DESCRIPTOR(event) = descriptor;
    (error) = prim %syscall(SYS_epoll_ctl, poller, how, descriptor, event);
  }
  return (error);
}

static os_poll(W_ descriptor, W_ events) {
  W_ request;
  reserve 3 = request {
    bits32[request] = %lobits32(descriptor);
    bits32[request + 4] = %lobits32(events);
    SET_TIMESPEC(request + 8, 0);
    prim %syscall(SYS_ppoll, request, 1, request + 8, 0, 0);
    events = %zx64(bits16[request + 6]);
  }
  return (events);
}

#define OS_MOST_PROBED 256

static os_count_closed(W_ first, W_ count) {
  W_ requests, i, closed;
  closed = 0;
  reserve OS_MOST_PROBED + 2 = requests {
    i = 0;
  ask:
    W_[requests + 8 * i] = first + i;
    i = i + 1;
    if (i < count) { goto ask; }
    SET_TIMESPEC(requests + 8 * count, 0);
    prim %syscall(SYS_ppoll, requests, count, requests + 8 * count, 0, 0);
  look:
    i = i - 1;
    closed = closed + (bits16[requests + 8 * i + 6] == OS_NOT_OPEN);
    if (i != 0) { goto look; }
  }
  return (closed);
}
#endif
