// How a wait ends: sched/wait.cmm, select.cmm, timer.cmm and kill.cmm. A thread on capability 0 waits
// with a timer, for one MVar or in a select of two. Capabilities 1 and 2 each put into one, 2 also kills
// the thread, and the timer may fire. lock.pml shows that a capability's lock is an ordinary one.
//
// The thread must be woken once at most, and once if anything was to end its wait. No value may be lost.

mtype = { RUNNING, TO_TAKE, IN_SELECT, CLAIMED, SERVED, TIMED_OUT, INTERRUPTED, RETRY };

bool held[3];
byte owner[2];
bool is_full[2], in_ring[2];
mtype reason = RUNNING;
byte home;
bool selects, has_timer, killed;
byte wakes, received, finished; // for the assertions only

inline lock(c) { atomic { !held[c] -> held[c] = true } }
inline unlock(c) { held[c] = false }

inline visit(c, other) {
  if
#ifndef FAULT_LOCKS_OUT_OF_ORDER
  :: other < c -> unlock(c); lock(other); lock(c)
#endif
  :: else -> lock(other)
  fi
}

inline change_owner(mvar, from, to) { d_step { owner[mvar] = (owner[mvar] == from -> to : owner[mvar]) } }

inline own(c, mvar) {
  do
  :: peer = owner[mvar];
     if
     :: peer == c -> break
     :: else -> visit(c, peer); change_owner(mvar, peer, c); unlock(peer)
     fi
  od
}

inline claim() {
#ifdef FAULT_PLAIN_CLAIM
  won = reason == IN_SELECT;
  reason = (won -> CLAIMED : reason)
#else
  d_step { won = reason == IN_SELECT; reason = (won -> CLAIMED : reason) }
#endif
}

inline wake(c, status) {
  home = c;
  atomic { reason = status; wakes++; assert(wakes == 1) }
}

inline abandon_wait(c, status) { in_ring[0] = false; wake(c, status) }

inline put(c, mvar) {
  lock(c);
  own(c, mvar);
  won = false;
  if
  :: in_ring[mvar] ->
     in_ring[mvar] = false;
     if
     :: selects -> claim()
     :: else -> won = true
     fi
  :: else
  fi;
  if
  :: won -> received++; wake(c, SERVED)
  :: else -> is_full[mvar] = true
  fi;
  unlock(c)
}

inline wait() {
  lock(0);
  do
  :: own(0, 0);
     if
     :: selects -> own(0, 1)
     :: else
     fi;
     if
     :: owner[0] == 0 -> break
     :: else
     fi
  od;
  if
  :: is_full[0] -> is_full[0] = false; received++
  :: selects && !is_full[0] && is_full[1] -> is_full[1] = false; received++
  :: else ->
     if
#ifndef FAULT_NO_PENDING_KILL
     :: killed
#endif
     :: else ->
        in_ring[0] = true;
        in_ring[1] = selects;
        reason = (selects -> IN_SELECT : TO_TAKE);
        has_timer = true
     fi
  fi;
  unlock(0)
}

inline fire_timer() {
  lock(0);
  do
  :: seen = reason;
     if
#ifndef FAULT_TIMER_WITHOUT_OWNING
     :: seen == TO_TAKE && owner[0] != 0 -> own(0, 0)
#endif
     :: else -> break
     fi
  od;
  won = false;
  if
  :: seen == TO_TAKE -> abandon_wait(0, TIMED_OUT)
  :: seen == IN_SELECT -> claim()
  :: else
  fi;
  if
  :: won -> wake(0, RETRY)
  :: else
  fi;
  unlock(0)
}

inline kill(c) {
  lock(c);
  do
  :: killed -> break
  :: !killed ->
     if
     :: reason == TO_TAKE ->
        own(c, 0);
        if
        :: reason == TO_TAKE -> killed = true; abandon_wait(c, INTERRUPTED)
        :: else
        fi
     :: else ->
        peer = home;
        if
        :: peer != c -> visit(c, peer)
        :: else
        fi;
        seen = reason;
        if
        :: seen == TO_TAKE || seen == CLAIMED || home != peer
        :: else ->
           if
           :: seen == IN_SELECT ->
              claim();
              if
              :: won -> killed = true; wake(c, RETRY)
              :: else
              fi
           :: else -> killed = true
           fi
        fi;
        if
        :: peer != c -> unlock(peer)
        :: else
        fi
     fi
  od;
  unlock(c)
}

proctype capability(byte c) {
  byte peer;
  bool won;
  mtype seen;
  if
  :: c == 0 ->
     wait();
     if
     :: has_timer -> fire_timer(); assert(reason != TO_TAKE && reason != IN_SELECT)
     :: skip
     fi
  :: c == 1 ->
     if
     :: put(1, 0)
     :: received++ // it keeps its value
     fi
  :: c == 2 ->
     if
     :: put(2, 1); kill(2)
     :: kill(2); put(2, 1)
     :: put(2, 1)
     fi
  fi;
  finished++
}

#define IS_WAITING (reason == TO_TAKE || reason == IN_SELECT)

init {
  if
  :: selects = true
  :: skip
  fi;
  atomic { run capability(0); run capability(1); run capability(2) };
  finished == 3;
  assert(received + is_full[0] + is_full[1] == 2);
  assert(reason != CLAIMED);
  assert(!IS_WAITING || !killed && !is_full[0] && !(selects && is_full[1]))
}
