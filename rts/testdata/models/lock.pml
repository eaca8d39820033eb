// The biased lock of sched/lock.cmm: one capability enters three times, and two others visit it.
// The capability's stores wait in a buffer until it fences, or the system makes it. The buffer is in
// order, since on arm64 each store that must not pass an earlier one is a release.

mtype = { BIASED, FENCED, REVOKING, INSIDE, BIAS, DATA };

bool inside, visitor;
mtype bias = BIASED;
byte data;            // what the lock guards
byte holders, writes; // for the assertions only
chan buffer = [4] of { mtype, byte };

active proctype memory() {
  mtype place;
  byte value;
end:
  do
  :: d_step {
       buffer ? place, value;
       if
       :: place == INSIDE -> inside = value
       :: place == BIAS -> bias = value
       :: place == DATA -> data = value
       fi;
       place = 0; value = 0
     }
  od
}

inline fence() { empty(buffer) }

inline lock_with_fence() {
  do
  :: buffer ! INSIDE, true;
#ifndef FAULT_NO_FENCE
     fence();
#endif
     if
     :: !visitor ->
        if
        :: buffer ! BIAS, BIASED
        :: skip
        fi;
        break
     :: else ->
        buffer ! INSIDE, false;
        do
        :: bias == REVOKING -> buffer ! BIAS, FENCED; fence()
        :: !visitor -> break
        od
     fi
  od
}

active proctype capability() {
  byte entries;
  do
  :: entries == 3 -> break
  :: else ->
     entries++;
     buffer ! INSIDE, true;
     if
     :: bias == BIASED || buffer ?? [BIAS, BIASED] // it sees its own stores
     :: else -> lock_with_fence()
     fi;
     atomic { holders++; assert(holders == 1); writes++ };
     buffer ! DATA, writes;
     holders--;
     buffer ! INSIDE, false
  od
}

inline revoke_bias() {
  bias = REVOKING;
  if
  :: bias == FENCED // the capability has noticed
  :: true ->
#ifndef FAULT_NO_MEMBARRIER
     fence();
#endif
     bias = FENCED
  fi
}

active [2] proctype visit() {
  bool was_inside;
  atomic { !visitor -> visitor = true };
  do
  :: was_inside = inside;
     if
     :: bias == BIASED -> revoke_bias()
     :: else ->
        if
        :: was_inside -> !inside || bias == BIASED
        :: else -> break
        fi
     fi
  od;
  atomic { holders++; assert(holders == 1 && data == writes) };
  holders--;
  visitor = false
}
