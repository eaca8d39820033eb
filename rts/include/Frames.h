// Reading a stack through its frame tables, for a collector, a scheduler or a debugger of your own.
// A frame is named by the address of its return address. The first is at Sp.
#pragma once
#include "Cmm.h"
#include "FrameTable.h"

#define FRAME_TYPE(frame) %zx64(I32[W_[frame] + CMM_FRAME_TYPE_AT])
#define FRAME_FLAGS(frame) I32[W_[frame] + CMM_FRAME_FLAGS_AT]

// Whether the frame must stay where it is, and the frames after it too.
#define FRAME_IS_PINNED(frame) (FRAME_FLAGS(frame) & CMM_FRAME_PINNED != 0)

// Whether the frame can go on as a copy, as long as the original is left as it is.
#define FRAME_CAN_BE_COPIED(frame) \
  (FRAME_FLAGS(frame) & (CMM_FRAME_PINNED | CMM_FRAME_COPYABLE) != CMM_FRAME_PINNED)

// The number of words after the return address, and the address of their bitmap's first word.
#define FRAME_SMALL_LAYOUT(frame) W_[W_[frame] + CMM_FRAME_LAYOUT_AT]
#define FRAME_BIG_LAYOUT(frame) (W_[frame] + %sx64(I32[W_[frame] + CMM_FRAME_LAYOUT_AT]))

// The frame that this one returns to.
static frame_next(W_ frame) {
  if (FRAME_TYPE(frame) == RET_BIG) (likely: False) {
    return (frame + WDS(1 + W_[FRAME_BIG_LAYOUT(frame)]));
  }
  return (frame + WDS(1 + BITMAP_SIZE(FRAME_SMALL_LAYOUT(frame))));
}

// Calls visit(address) for each gcptr in a frame.
static frame_visit_roots(W_ frame, W_ visit) {
  W_ layout, words;
  if (FRAME_TYPE(frame) != RET_BIG) (likely: True) {
    layout = FRAME_SMALL_LAYOUT(frame);
    jump visit_marked_words(frame + WDS(1), ~BITMAP_BITS(layout) & (1 << BITMAP_SIZE(layout)) - 1,
        visit);
  }
  layout = FRAME_BIG_LAYOUT(frame);
  words = W_[layout];
  frame = frame + WDS(1);
next:
  layout = layout + WDS(1);
  if (words <= 64) { jump visit_marked_words(frame, ~W_[layout] & -1 >> 64 - words, visit); }
  call visit_marked_words(frame, ~W_[layout], visit);
  frame = frame + WDS(64);
  words = words - 64;
  goto next;
}

// Calls visit(address) for each word whose bit is set.
static visit_marked_words(W_ words, W_ marks, W_ visit) {
  if (marks == 0) { return (); }
  call (visit)(words + WDS(%ctz(marks)));
  jump visit_marked_words(words, marks & marks - 1, visit);
}
