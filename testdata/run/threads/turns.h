// Lets the other threads of one capability run until they wait. A sleep would not: on a busy machine it
// may be over before they have run. One turn may not either, since the time slice can end in it.
static let_others_wait() {
  W_ turns;
  turns = 0;
next:
  call thread_yield();
  turns = turns + 1;
  if (turns < 30) { goto next; }
  return ();
}
