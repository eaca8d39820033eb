// The actions of random.cmm that race the phases of a major collection.
//
// A *garden* is an array of beds, and a bed is a list of plants. Only one pointer leads to each plant. The gardener
// keeps pulling one up, carries it in some way while the collector goes on, and puts it in another bed. So a
// pointer that the collector overlooks is the last one.

#define PLANTS_PER_BED 6
#define GRAVES 16
#define LARGE_COUNT 5000
#define HUGE_COUNT 300000 // more than one pause scans

// A plant is an array, so that plants come in many sizes. Its numbers are immediates.
#define PLANT_SLOTS 6
#define NEXT(plant) ARRAY_SLOT(plant, 0)
#define FRUIT(plant) ARRAY_SLOT(plant, 1) // the list of its number
#define WEAK(plant) ARRAY_SLOT(plant, 2)  // NULL, or an ephemeron from the plant to another such list
#define Plant_number(plant) W_[ARRAY_SLOT(plant, 3)]
#define Plant_hash(plant) W_[ARRAY_SLOT(plant, 4)]
#define Plant_flag(plant) W_[ARRAY_SLOT(plant, 5)] // for its finaliser: the address of a word that is 1 while it lives
#define IMMEDIATE(number) ((number) << 3 | IMMEDIATE_TAG)
#define NONE IMMEDIATE(0)

section "bss" {
  pending_finalizers: W_;
  counter: P_; // an array whose one slot is a stack of lists
  on_counter: W_;
}

finalize_plant(W_ flag) {
  CHECK(W_[flag] == 0);
  W_[flag] = 2;
  ccall free(flag);
  prim %fetch_sub64(pending_finalizers, 1);
  return ();
}

new_plant(W_ seed, W_ number) {
  P_ plant;
  W_ count;
  (P_ fruit) = call make(number);
  count = PLANT_SLOTS + %select(seed >> 8 & 15 == 0, (seed >> 12) % 200, (seed >> 12) % 3);
  if (seed >> 20 & 15 == 0) {
    (plant) = call gc_new_pinned(gc_array_info, WDS(2 + count));
  } else {
    (plant) = call gc_new_array(gc_array_info, count, NULL);
  }
  P_[FRUIT(plant)] = fruit;
  Plant_number(plant) = IMMEDIATE(number);
  Plant_hash(plant) = NONE;
  Plant_flag(plant) = NONE;
  jump adorn(plant, seed);
}

// Some plants get each of these when they are young, and some when they are old.
adorn(P_ plant, W_ seed) {
  if (seed >> 24 & 7 == 0 && Plant_hash(plant) == NONE) {
    (W_ hash) = call gc_identity_hash(plant);
    Plant_hash(plant) = IMMEDIATE(hash);
  }
  if (seed >> 27 & 7 == 0) {
    (P_ fruit) = call make(Plant_number(plant));
    (P_ weak) = call ephemeron_new(plant, fruit);
    GC_WRITE(WEAK(plant), weak);
  }
  if (seed >> 30 & 31 == 0 && Plant_flag(plant) == NONE) {
    (W_ flag) = ccall malloc(SIZEOF_W);
    W_[flag] = 1;
    Plant_flag(plant) = IMMEDIATE(flag);
    prim %fetch_add64(pending_finalizers, 1);
    call finalizer_new(plant, finalize_plant, flag);
  }
  return (plant);
}

inspect(P_ plant) {
  call verify(P_[FRUIT(plant)], Plant_number(plant) >> 3);
  if (Plant_hash(plant) != NONE) {
    (W_ hash) = call gc_identity_hash(plant);
    CHECK(Plant_hash(plant) == IMMEDIATE(hash));
  }
  if (P_[WEAK(plant)] == NULL) { return (); }
  (P_ same) = call weak_get(P_[WEAK(plant)]);
  CHECK(same == plant);
  (P_ fruit) = call ephemeron_value(P_[WEAK(plant)]);
  jump verify(fruit, Plant_number(plant));
}

// Allows its finaliser to run.
give_up(P_ plant) {
  if (Plant_flag(plant) != NONE) { W_[Plant_flag(plant) >> 3] = 0; }
  Plant_flag(plant) = NONE;
  prim %touch(plant);
  return ();
}

// Returns a bed or a plant, and the offset in it of a link.
choose_link(P_ beds, W_ seed) {
  P_ holder;
  W_ offset, steps;
  holder = beds;
  offset = ARRAY_SLOT(0, (seed >> 8) % ARRAY_COUNT(beds));
  steps = (seed >> 40) % PLANTS_PER_BED;
next:
  if (steps == 0 || P_[holder + offset] == NULL) { return (holder, offset); }
  if (P_[NEXT(P_[holder + offset])] == NULL) { return (holder, offset); }
  holder = P_[holder + offset];
  offset = NEXT(0);
  steps = steps - 1;
  goto next;
}

put_in(P_ beds, W_ seed, P_ plant) {
  (P_ holder, W_ offset) = call choose_link(beds, seed);
  GC_WRITE(NEXT(plant), P_[holder + offset]);
  GC_WRITE(holder + offset, plant);
  return ();
}

// Returns NULL if the bed is empty.
pull_up(P_ beds, W_ seed) {
  P_ plant;
  (P_ holder, W_ offset) = call choose_link(beds, seed);
  plant = P_[holder + offset];
  if (plant == NULL) { return (plant); }
  GC_WRITE(holder + offset, P_[NEXT(plant)]);
  GC_WRITE(NEXT(plant), NULL);
  return (plant);
}

// Under the stress mode this is up to 16 pauses.
pass_time(W_ seed) {
  call make(seed);
  if (seed >> 4 & 3 != 0) { jump pass_time(seed - 16); }
  return ();
}

pass_time_below(W_ depth, W_ seed) {
  if (depth == 0) {
    call pass_time(seed);
    return (0);
  }
  (W_ levels) = call pass_time_below(depth - 1, seed);
  return (levels + 1);
}

hold_plant(P_ self, P_ plant, W_ depth) {
  call coroutine_yield(self, 0);
  return (plant);
}

hold_as_local(P_ plant, P_ reply) {
  call thread_set_local(plant);
  call mvar_take(reply);
  (plant) = call thread_local();
  jump mvar_put(reply, plant);
}

// Hides a plant in one of the places that the collector must look in, and returns it a little later.
carry(P_ plant, P_ beds, W_ seed) {
  P_ box, same;
  switch [0 .. 9] (seed >> 44) % 10 {
    case 0: { return (plant); }
    case 1: {
      call pass_time_below(seed % 500, seed);
      return (plant);
    }
    case 2: {
      (W_ stable) = call stable_new(plant);
      call pass_time(seed);
      plant = P_[stable];
      call stable_free(stable);
      return (plant);
    }
    case 3: {
      (box) = call coroutine_new(hold_plant, plant);
      call coroutine_resume(box, 0);
      call pass_time(seed);
      (plant, W_ finished) = call coroutine_resume(box, 0);
      return (plant);
    }
    case 4: {
      (box) = call ephemeron_new(beds, plant);
      call pass_time(seed);
      (plant) = call ephemeron_value(box);
      prim %touch(beds);
      return (plant);
    }
    case 5: {
      (P_ key) = call cons(0, NULL);
      (box) = call ephemeron_new(key, plant);
      (box) = call ephemeron_new(beds, box);
      (P_ way_to_key) = call ephemeron_new(box, key);
      call pass_time(seed);
      (same) = call ephemeron_value(box);
      (plant) = call ephemeron_value(same);
      prim %touch(way_to_key);
      prim %touch(box);
      prim %touch(beds);
      return (plant);
    }
    case 6: {
      (box) = call mvar_new();
      (W_ holder) = call thread_fork(hold_as_local, plant, box);
      call pass_time(seed);
      call mvar_put(box, NULL);
      call thread_join(holder);
      jump mvar_take(box);
    }
    case 7: {
      if (seed >> 20 & 15 != 0 || ARRAY_COUNT(beds) > 100 && seed >> 24 & 63 != 0) {
        return (plant);
      }
      (box) = call gc_new_array(gc_array_info,
          %select(seed >> 30 & 15 == 0, HUGE_COUNT, LARGE_COUNT), NULL);
      P_[ARRAY_SLOT(box, seed % ARRAY_COUNT(box))] = plant;
      call pass_time(seed);
      return (P_[ARRAY_SLOT(box, seed % ARRAY_COUNT(box))]);
    }
    case 8: {
      (box) = call gc_new_array(gc_array_info, 1, NULL);
      call pass_time(seed);
      (same) = call gc_compare_and_swap(box, ARRAY_SLOT(0, 0), NULL, plant);
      CHECK(same == NULL);
      call pass_time(seed);
      return (P_[ARRAY_SLOT(box, 0)]);
    }
    case 9: {
      (box) = call cons(0, plant);
      call pass_time(seed);
      return (Cell_rest(box));
    }
  }
}

// Replaces a plant with a new one of its number. Whatever its grave still gives must be whole, and stay so.
renew(P_ plant, P_ graves, W_ seed) {
  W_ number;
  P_ ghost;
  number = Plant_number(plant) >> 3;
  call give_up(plant);
  if (seed >> 16 & 3 == 0) {
    (P_ weak) = call weak_new(plant);
    GC_WRITE(ARRAY_SLOT(graves, seed % GRAVES), weak);
  }
  ghost = NULL;
  if (P_[ARRAY_SLOT(graves, ~seed % GRAVES)] != NULL) {
    (ghost) = call weak_get(P_[ARRAY_SLOT(graves, ~seed % GRAVES)]);
  }
  (seed) = call mix(seed, 0);
  (plant) = call new_plant(seed, number);
  if (ghost != NULL) {
    call pass_time(seed);
    call verify(P_[FRUIT(ghost)], Plant_number(ghost) >> 3);
  }
  return (plant);
}

// Returns the sum of the numbers of all the plants, and gives them up.
harvest(P_ beds) {
  W_ bed, sum;
  P_ plant;
  sum = 0;
  bed = ARRAY_COUNT(beds);
next_bed:
  if (bed == 0) { return (sum); }
  bed = bed - 1;
  plant = P_[ARRAY_SLOT(beds, bed)];
next_plant:
  if (plant == NULL) { goto next_bed; }
  call inspect(plant);
  call give_up(plant);
  sum = sum + (Plant_number(plant) >> 3);
  plant = P_[NEXT(plant)];
  goto next_plant;
}

tend_garden(W_ seed, W_ fuel, W_ plants, W_ moves) {
  W_ number;
  P_ plant;
  (P_ beds) = call gc_new_array(gc_array_info, plants / PLANTS_PER_BED + 1, NULL);
  (P_ graves) = call gc_new_array(gc_array_info, GRAVES, NULL);
  number = plants;
sow:
  (seed) = call mix(seed, number);
  (plant) = call new_plant(seed, number);
  call put_in(beds, seed * 3, plant);
  number = number - 1;
  if (number != 0) { goto sow; }
move:
  (seed) = call mix(seed, moves);
  (plant) = call pull_up(beds, seed);
  if (plant != NULL) {
    (seed) = call mix(seed, 0);
    (plant) = call carry(plant, beds, seed);
    call inspect(plant);
    (seed) = call mix(seed, 0);
    if (seed >> 60 < 5) {
      (plant) = call renew(plant, graves, seed);
    } else {
      (plant) = call adorn(plant, seed);
    }
    call put_in(beds, seed * 3, plant);
  }
  moves = moves - 1;
  if (moves != 0) { goto move; }
  call act(seed, fuel);
  (W_ sum) = call harvest(beds);
  CHECK(sum == plants * (plants + 1) / 2);
  return ();
}

// A garden that a kill took away would have its plants finalised while they count as alive.
garden(W_ seed, W_ fuel) {
  (W_ was) = call thread_shield(1);
  call tend_garden(seed, fuel, 1 + seed % 20, 10);
  jump thread_shield(was);
}

run_gardeners(W_ seed, W_ plants, W_ count) {
  if (count == 0) { return (); }
  (W_ thread) = call thread_fork(tend_garden, seed + count, 0, plants, 4 * plants);
  call run_gardeners(seed, plants, count - 1);
  jump thread_join(thread);
}

// All that had finalisers is dead by now.
await_finalizers() {
  call gc_collect();
  call thread_sleep(100000);
  (W_ pending) = prim %load_acquire64(pending_finalizers);
  if (pending != 0) { jump await_finalizers(); }
  return ();
}

open_counter() {
  (P_ array) = call gc_new_array(gc_array_info, 1, NULL);
  P_[counter] = array;
  jump gc_add_roots(counter, 1);
}

#define TOP ARRAY_SLOT(P_[counter], 0)

// The stack needs no lock. Each of its links is an array of the next and a list.
leave_on_counter(W_ seed) {
  P_ top, seen;
  (P_ list) = call make(seed);
  (P_ link) = call gc_new_array(gc_array_info, 2, list);
  prim %fetch_add64(on_counter, seed);
again:
  (top) = prim %load_acquire64(TOP);
  GC_WRITE(ARRAY_SLOT(link, 0), top);
  call dawdle(seed);
  GC_COMPARE_AND_SWAP(seen, TOP, top, link);
  if (seen != top) { goto again; }
  return ();
}

// Returns whether there was anything.
take_from_counter(W_ seed) {
  P_ top, seen, list;
again:
  (top) = prim %load_acquire64(TOP);
  if (top == NULL) { return (0); }
  call dawdle(seed);
  GC_COMPARE_AND_SWAP(seen, TOP, top, P_[ARRAY_SLOT(top, 0)]);
  if (seen != top) { goto again; }
  list = P_[ARRAY_SLOT(top, 1)];
  call verify(list, Cell_number(list));
  prim %fetch_sub64(on_counter, Cell_number(list));
  return (1);
}

barter(W_ seed, W_ fuel) {
  (W_ was) = call thread_shield(1);
  call leave_on_counter(seed);
  call leave_on_counter(~seed);
  call act(seed, fuel);
  call take_from_counter(seed);
  jump thread_shield(was);
}

audit_counter() {
  (W_ took) = call take_from_counter(0);
  if (took != 0) { jump audit_counter(); }
  CHECK(W_[on_counter] == 0);
  return ();
}
