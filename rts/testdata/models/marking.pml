// Marking by incremental update: gc/mark.cmm, gc/barrier.cmm and gc/roots.cmm. Threads load, store, allocate
// and pass values between pauses. Each pause marks what the logged slots and the dirty stacks hold, and then
// takes a step of any length. When a step runs out of jobs, all that can be reached must be marked.

#define OBJECTS 3 // numbered from 1; each has one slot
#define THREADS 2 // each has one root
#define NONE 0

byte slot[OBJECTS + 1], root[THREADS];
bool used[OBJECTS + 1], marked[OBJECTS + 1], grey[OBJECTS + 1], logged[OBJECTS + 1];
bool dirty[THREADS], unscanned[THREADS];
bool marking;
bool is_storing; // the writer is between a barrier and its store
hidden byte i, j, found;

inline shade(object) {
  if
  :: object != NONE && !marked[object] -> marked[object] = true; grey[object] = true
  :: else
  fi
}

// Whether a stack is dirty matters only while marking, since that starts with them all.
#define RAN(thread) dirty[thread] = marking

active proctype writer() {
  byte value;
end:
  do
  :: d_step { root[0] != NONE; root[0] = slot[root[0]]; RAN(0) }
  :: d_step { root[0] = root[1]; RAN(0) }
  :: atomic {
       root[0] != NONE;
       is_storing = true;
       if
       :: value = root[1]
       :: value = slot[slot[root[0]]]
       fi;
#ifndef FAULT_NO_BARRIER
       logged[root[0]] = logged[root[0]] || marking && value != NONE
#endif
     }
     d_step { slot[root[0]] = value; value = NONE; is_storing = false; RAN(0) }
  :: d_step { // a new object, as the minor collection that copies it leaves it
       !used[1] || !used[2] || !used[3];
       value = (!used[1] -> 1 : (!used[2] -> 2 : 3));
       used[value] = true;
       slot[value] = root[0];
       marked[value] = marking;
#ifndef FAULT_COPY_IS_NOT_SCANNED
       logged[value] = marking;
#endif
       root[0] = value;
       value = NONE;
       RAN(0)
     }
  od
}

// It is handed a value through an MVar, and need not run before the next pause.
active proctype waiter() {
end:
  do
  :: d_step {
       root[1] = root[0];
#ifndef FAULT_WOKEN_THREAD_STAYS_CLEAN
       RAN(1)
#endif
     }
  od
}

inline minor_collection() {
  for (i : 1 .. OBJECTS) {
    if
    :: logged[i] -> logged[i] = false; shade(slot[i])
    :: else
    fi
  }
  for (i : 0 .. THREADS - 1) {
    if
    :: dirty[i] -> shade(root[i])
    :: else
    fi;
    dirty[i] = false
  }
}

inline sweep() {
  for (i : 0 .. THREADS - 1) {
    found = root[i];
    for (j : 1 .. OBJECTS) {
      assert(found == NONE || marked[found]);
      found = slot[found]
    }
  }
  for (i : 1 .. OBJECTS) {
    used[i] = marked[i];
    slot[i] = (marked[i] -> slot[i] : NONE);
    marked[i] = false
  }
  marking = false
}

active proctype collector() {
end:
  do
  :: atomic {
#ifndef FAULT_PAUSE_BETWEEN_BARRIER_AND_STORE
       !is_storing;
#endif
       if
       :: !marking ->
          marking = true;
#ifndef FAULT_CLEAN_STACKS_ARE_SKIPPED
          unscanned[0] = true;
          unscanned[1] = true
#endif
       :: else
       fi;
       d_step { minor_collection(); skip }
       do
       :: unscanned[0] -> unscanned[0] = false; shade(root[0])
       :: unscanned[1] -> unscanned[1] = false; shade(root[1])
       :: grey[1] -> grey[1] = false; shade(slot[1])
       :: grey[2] -> grey[2] = false; shade(slot[2])
       :: grey[3] -> grey[3] = false; shade(slot[3])
       :: unscanned[0] || unscanned[1] || grey[1] || grey[2] || grey[3] -> break // the deadline
       :: else -> d_step { sweep() } break
       od;
       skip
     }
  od
}
