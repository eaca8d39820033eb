// The actions of random.cmm that race timeouts, selects and kills against each other.

#define HOUR 3600000000000
#define TRADERS 4
#define STALLS 4
#define OPERATIONS 12

// A market is an array: two MVars and two channels, which are its stalls, then a mutex and the books.
#define Stall(market, index) P_[ARRAY_SLOT(market, (index) % STALLS)]
#define IS_MVAR(index) ((index) % STALLS < 2)
#define Market_mutex(market) P_[ARRAY_SLOT(market, STALLS)]
#define BOOKS(market) ARRAY_DATA(P_[ARRAY_SLOT(market, STALLS + 1)])
#define IN_TRANSIT(market) BOOKS(market) // the sum of what has been put, less what has been taken
#define Holder(market) W_[BOOKS(market) + 8]
#define TRADER(market, index) (BOOKS(market) + WDS(2 + (index) % TRADERS))

new_market(W_ seed) {
  W_ i;
  P_ item;
  (P_ market) = call gc_new_array(gc_array_info, STALLS + 2, NULL);
  i = 0;
next:
  switch [0 .. 5] i {
    case 0, 1: { (item) = call mvar_new(); }
    case 2: { (item) = call channel_new(0); }
    case 3: { (item) = call channel_new(1 + seed % 3); }
    case 4: { (item) = call mutex_new(); }
    case 5: { (item) = call gc_new_pinned(gc_bytes_info, WDS(4 + TRADERS)); }
  }
  GC_WRITE(ARRAY_SLOT(market, i), item);
  i = i + 1;
  if (i < STALLS + 2) { goto next; }
  return (market);
}

// Lets other threads, or other capabilities, come between two steps.
dawdle(W_ seed) {
  switch seed >> 50 & 15 {
    case 0, 1: { call thread_yield(); }
    case 2, 3: { ccall sched_yield(); }
    case 4: { ccall sched_yield() "safe"; }
    default: {}
  }
  return ();
}

// Mostly one that is about to pass when the wait is served.
#define LIMIT(seed) %select((seed) >> 30 & 7 == 0, 0, 1 << 7 + ((seed) >> 33) % 11)

check_timeout(W_ status, W_ start, W_ limit) {
  (W_ time) = call time_now();
  CHECK(status == WAIT_DONE || status == WAIT_TIMED_OUT && time - start >= limit);
  return ();
}

note_put(P_ market, W_ seed, W_ status) {
  if (status == WAIT_DONE) { prim %fetch_add64(IN_TRANSIT(market), seed); }
  return ();
}

note_taken(P_ market, P_ list, W_ status) {
  if (status != WAIT_DONE) { return (); }
  prim %fetch_sub64(IN_TRANSIT(market), Cell_number(list));
  jump verify(list, Cell_number(list));
}

offer(P_ market, W_ seed, W_ limit) {
  W_ status;
  (P_ list) = call make(seed);
  (W_ start) = call time_now();
  if (IS_MVAR(seed >> 8)) {
    (status) = call mvar_put_within(Stall(market, seed >> 8), list, limit);
  } else {
    (status) = call channel_put_within(Stall(market, seed >> 8), list, limit);
  }
  call check_timeout(status, start, limit);
  jump note_put(market, seed, status);
}

// Returns the status.
buy(P_ market, W_ stall, W_ limit) {
  P_ list;
  W_ status;
  (W_ start) = call time_now();
  if (IS_MVAR(stall)) {
    (list, status) = call mvar_take_within(Stall(market, stall), limit);
  } else {
    (list, status) = call channel_take_within(Stall(market, stall), limit);
  }
  call check_timeout(status, start, limit);
  call note_taken(market, list, status);
  return (status);
}

// Waits to put into some stalls or to take from the others, whichever comes first.
haggle(P_ market, W_ seed, W_ limit) {
  W_ i;
  (P_ list) = call make(seed);
  (P_ select) = call select_new(STALLS + 1);
  i = 0;
next:
  switch seed >> 8 + 2 * i & 3 {
    case 0: { call select_put(select, i, Stall(market, i), list); }
    case 1: { call select_take(select, i, Stall(market, i)); }
    default: {}
  }
  i = i + 1;
  if (i < STALLS) { goto next; }
  call select_after(select, STALLS, limit);
  (W_ start) = call time_now();
  (i) = call select_wait(select);
  (list, W_ status) = call select_result(select);
  call check_timeout(status, start, limit);
  CHECK((i == STALLS) == (status == WAIT_TIMED_OUT));
  if (seed >> 8 + 2 * i & 3 == 0) { jump note_put(market, seed, status); }
  jump note_taken(market, list, status);
}

hold(P_ market, W_ seed, W_ limit) {
  (W_ start) = call time_now();
  (W_ status) = call mutex_lock_within(Market_mutex(market), limit);
  call check_timeout(status, start, limit);
  if (status != WAIT_DONE) { return (); }
  CHECK(Holder(market) == 0);
  Holder(market) = seed | 1;
  call thread_yield();
  call dawdle(seed << 4);
  CHECK(Holder(market) == seed | 1);
  Holder(market) = 0;
  jump mutex_unlock(Market_mutex(market));
}

trade_once(P_ market, W_ seed) {
  W_ limit;
  call dawdle(seed);
  limit = LIMIT(seed);
  if (seed >> 44 & 15 == 0) { limit = HOUR; } // only a kill may end this
  switch [0 .. 7] seed >> 40 & 7 {
    case 0, 1: { jump offer(market, seed, limit); }
    case 2: { call buy(market, seed >> 8, limit); }
    case 3, 4: { jump haggle(market, seed, limit); }
    case 5, 6: { jump hold(market, seed, limit); }
    case 7: {
      (P_ exception) = call make(seed);
      (W_ other) = prim %load_acquire64(TRADER(market, seed >> 8));
      if (other != 0) { call thread_kill(other, exception); }
    }
  }
  return ();
}

// Kills land only in its waits, and it goes on after each.
trader(P_ market, W_ seed, W_ index) {
  W_ left;
  call thread_shield(THREAD_SHIELDED_BETWEEN_WAITS);
  (W_ self) = call thread_self();
  prim %store_release64(TRADER(market, index), self);
  left = OPERATIONS;
next:
  (seed) = call mix(seed, index);
  (P_ exception, W_ threw) = call exception_try(trade_once, market, seed);
  if (threw != 0) { call verify(exception, Cell_number(exception)); }
  left = left - 1;
  if (left != 0) { goto next; }
  return ();
}

// Starts traders, and kills those that are slow until they end.
run_traders(P_ market, W_ seed, W_ count) {
  if (count == 0) { return (); }
  (W_ thread) = call thread_fork(trader, market, seed, count);
  call run_traders(market, seed, count - 1);
wait:
  (W_ status) = call thread_join_within(thread, 100000);
  if (status == WAIT_DONE) { return (); }
  (P_ exception) = call make(seed);
  (W_ shielded) = prim %load_acquire64(TRADER(market, count));
  if (shielded != 0) { call thread_kill(thread, exception); }
  goto wait;
}

// Whatever ends each wait, every value that was put is taken once, and the mutex ends up free.
trade(W_ seed, W_ fuel) {
  W_ stall;
  (W_ was) = call thread_shield(1);
  (P_ market) = call new_market(seed);
  call run_traders(market, seed, TRADERS);
  stall = 0;
drain:
  (W_ status) = call buy(market, stall, 0);
  if (status != WAIT_DONE) { stall = stall + 1; }
  if (stall < STALLS) { goto drain; }
  CHECK(W_[IN_TRANSIT(market)] == 0);
  (status) = call mutex_lock_within(Market_mutex(market), 0);
  CHECK(status == WAIT_DONE);
  call thread_shield(was);
  jump act(seed, fuel);
}

#define STREAM_LENGTH 60

// Puts 1, 2, ... into a channel, and closes it.
stream(P_ channel, W_ seed, W_ n) {
  if (n > STREAM_LENGTH) { jump channel_close(channel); }
  (seed) = call mix(seed, n);
  if (seed % 4 == 0) { call dawdle(seed); }
  (W_ status) = call channel_put(channel, n << 30);
  CHECK(status == WAIT_DONE);
  jump stream(channel, seed, n + 1);
}

// Takes from two channels until both are closed, and adds to a total under a mutex.
merge(P_ first, P_ second, P_ mutex, W_ total, W_ seed) {
  W_ index, value, status, open, last_first, last_second, seen;
  (P_ select) = call select_new(2);
  call select_take(select, 0, first);
  call select_take(select, 1, second);
  open = 2;
  last_first = 0;
  last_second = 0;
next:
  (seed) = call mix(seed, 0);
  if (open == 2 && seed % 3 == 0) { // so that plain waiters and cases share a ring
    index = 0;
    (value, status) = call channel_take(first);
  } else {
    (index) = call select_wait(select);
    (value, status) = call select_result(select);
  }
  if (status == WAIT_CLOSED) {
    call select_clear(select, index);
    open = open - 1;
    if (open == 0) { return (); }
    goto next;
  }
  CHECK(value > %select(index, last_second, last_first));
  if (index == 0) {
    last_first = value;
  } else {
    last_second = value;
  }
  call mutex_lock(mutex);
  seen = W_[total];
  if (seed % 2 == 0) { call dawdle(seed); }
  W_[total] = seen + value;
  call mutex_unlock(mutex);
  goto next;
}

run_mergers(P_ first, P_ second, P_ mutex, W_ total, W_ seed, W_ count) {
  if (count == 0) { return (); }
  (W_ thread) = call thread_fork(merge, first, second, mutex, total, seed + count);
  call run_mergers(first, second, mutex, total, seed, count - 1);
  (P_ select) = call select_new(1);
  call select_join(select, 0, thread);
  (W_ index) = call select_wait(select);
  return ();
}

// Nothing here has a timeout, so a wake-up that is lost is a deadlock.
relay(W_ seed, W_ fuel) {
  W_ total;
  (W_ was) = call thread_shield(1);
  (P_ first) = call channel_new_word(seed % 3);
  (P_ second) = call channel_new_word(seed / 3 % 5);
  (P_ mutex) = call mutex_new();
  call thread_fork(stream, first, seed, 1);
  call thread_fork(stream, second, ~seed, 1);
  reserve 1 = total {
    W_[total] = 0;
    call run_mergers(first, second, mutex, total, seed, 3);
    CHECK(W_[total] == STREAM_LENGTH * (STREAM_LENGTH + 1) << 30);
  }
  call thread_shield(was);
  jump act(seed, fuel);
}
