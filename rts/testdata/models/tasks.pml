// Handing a capability to a spare OS thread: grant and wait_for_work in sched/task.cmm. The worker sleeps
// on a futex, and may time out and end at any moment. Each capability that is granted must be adopted.

bool mutex, is_spare, granted, asleep;
byte signals, adopted, grants;

inline take_mutex() { atomic { !mutex -> mutex = true } }

active proctype worker() {
  byte seen;
  bool may_time_out, timed_out;
  take_mutex();
wait_for_work:
  is_spare = true;
  if
  :: may_time_out = true
  :: may_time_out = false
  fi;
  do
  ::
#ifdef FAULT_SIGNALS_READ_LATE
     mutex = false;
     seen = signals;
#else
     seen = signals;
     mutex = false;
#endif
     asleep = signals == seen; // the kernel does this in one step
end: if
     :: !asleep
     :: may_time_out -> asleep = false; timed_out = true
     fi;
     take_mutex();
     if
#ifdef FAULT_ENDS_WHEN_GRANTED
     :: granted && !timed_out ->
#else
     :: granted ->
#endif
        granted = false;
        timed_out = false;
        adopted++;
        mutex = false;
        take_mutex();
        goto wait_for_work
     :: else ->
        if
        :: timed_out -> break
        :: else
        fi
     fi
  od;
  is_spare = false;
  mutex = false
}

active [2] proctype grant() {
  bool must_wake;
  take_mutex();
  if
  :: is_spare -> is_spare = false; granted = true; signals++; must_wake = true
  :: else -> adopted++ // by a new OS thread
  fi;
  grants++;
  mutex = false;
  if
  :: must_wake -> asleep = false
  :: else
  fi
}

active proctype check() { timeout -> assert(adopted == grants) }
