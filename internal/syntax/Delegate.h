// Delegates: callable values that are a procedure, a procedure with a target, or a list of those.
//
//   DELEGATE(Binary, (W_ a, W_ b), (a, b), (W_))
//
// declares the signatures Binary and Binary_bound, which has a gcptr target in front, and defines
//
//   Binary_static(code)           a delegate that calls code(a, b)
//   Binary_bind(target, code)     a delegate that calls code(target, a, b)
//   Binary_invoke(delegate, a, b)
//
// Delegates never change. NULL is the empty list, and cannot be invoked.
#pragma once
#include "Cmm.h"

#define Delegate gcptr

// Defining this before the header is read puts delegates in an arena or a collected heap.
#ifndef DELEGATE_ALLOCATE
#define DELEGATE_ALLOCATE(object, bytes) \
  (object) = ccall malloc(bytes);        \
  if (object == NULL) (likely: False) { ccall abort() never returns; }
#endif

// A static delegate is the address of its code, which is even. The others point to an object of
// three words, with a tag. The last member of a list is never a list.
#define DELEGATE_BOUND 1
#define DELEGATE_LIST 3
#define Delegate_is_static(d) ((d) & 1 == 0)
#define Delegate_is_bound(d) ((d) & 3 == DELEGATE_BOUND)
#define Delegate_is_list(d) ((d) & 3 == DELEGATE_LIST)
#define Delegate_target(d) P_[(d) + (WDS(1) - DELEGATE_BOUND)]
#define Delegate_code(d) W_[(d) + (WDS(2) - DELEGATE_BOUND)]
#define Delegate_earlier(d) P_[(d) + (WDS(1) - DELEGATE_LIST)]
#define Delegate_last(d) P_[(d) + (WDS(2) - DELEGATE_LIST)]

static INFO_TABLE(delegate_bound, 1, 1, CONSTR_1_1, "bound", "Delegate")(P_ self) { prim %trap(); }
static INFO_TABLE(delegate_list, 2, 0, CONSTR_2_0, "list", "Delegate")(P_ self) { prim %trap(); }

#define DELEGATE_AFTER_COMMA(...) , ##__VA_ARGS__

#define DELEGATE(name, params, args, results)                                                   \
  signature name params return results;                                                         \
  signature name##_bound(gcptr DELEGATE_AFTER_COMMA params) return results;                     \
  static name##_static(name code) { return (code); }                                            \
  static name##_bind(gcptr target, name##_bound code) { jump delegate_bind(target, code); }     \
  static name##_invoke(Delegate delegate$ DELEGATE_AFTER_COMMA params) {                        \
    name static$;                                                                               \
    name##_bound bound$;                                                                        \
    if (Delegate_is_static(delegate$)) {                                                        \
      static$ = delegate$;                                                                      \
      jump static$ args;                                                                        \
    }                                                                                           \
    if (Delegate_is_bound(delegate$)) {                                                         \
      bound$ = Delegate_code(delegate$);                                                        \
      jump bound$(Delegate_target(delegate$) DELEGATE_AFTER_COMMA args);                        \
    }                                                                                           \
    jump name##_invoke_list(delegate$ DELEGATE_AFTER_COMMA args);                               \
  }                                                                                             \
  static name##_invoke_list(Delegate delegate$ DELEGATE_AFTER_COMMA params) {                   \
    call name##_invoke(Delegate_earlier(delegate$) DELEGATE_AFTER_COMMA args);                  \
    jump name##_invoke(Delegate_last(delegate$) DELEGATE_AFTER_COMMA args);                     \
  }

static delegate_bind(P_ target, W_ code) {
  P_ object;
  DELEGATE_ALLOCATE(object, WDS(3));
  W_[object] = delegate_bound_info;
  P_[object + WDS(1)] = target;
  W_[object + WDS(2)] = code;
  return (object + DELEGATE_BOUND);
}

// The list of first's members and then second's. It shares first.
static delegate_combine(Delegate first, Delegate second) {
  P_ object;
  if (first == NULL) { return (second); }
  if (second == NULL) { return (first); }
  if (Delegate_is_list(second)) {
    (first) = call delegate_combine(first, Delegate_earlier(second));
    second = Delegate_last(second);
  }
  DELEGATE_ALLOCATE(object, WDS(3));
  W_[object] = delegate_list_info;
  P_[object + WDS(1)] = first;
  P_[object + WDS(2)] = second;
  return (object + DELEGATE_LIST);
}

// All the members but the last, and the last.
static delegate_split(Delegate d) {
  if (Delegate_is_list(d)) { return (Delegate_earlier(d), Delegate_last(d)); }
  return (NULL, d);
}

// Whether list ends with the members of suffix, and if so, what comes before them.
static delegate_strip(Delegate list, Delegate suffix) {
  if (suffix == NULL) { return (1, list); }
  (list, Delegate a) = call delegate_split(list);
  (suffix, Delegate b) = call delegate_split(suffix);
  if (a == b || Delegate_is_bound(a) && Delegate_is_bound(b) &&
      Delegate_target(a) == Delegate_target(b) && Delegate_code(a) == Delegate_code(b)) {
    jump delegate_strip(list, suffix);
  }
  return (0, NULL);
}

// The list without the last run of members that equals unwanted's, or list itself if it has none.
static delegate_remove(Delegate list, Delegate unwanted) {
  (W_ found, Delegate rest) = call delegate_strip(list, unwanted);
  if (found != 0) { return (rest); }
  if (!Delegate_is_list(list)) { return (list); }
  (rest) = call delegate_remove(Delegate_earlier(list), unwanted);
  if (rest == Delegate_earlier(list)) { return (list); }
  jump delegate_combine(rest, Delegate_last(list));
}
