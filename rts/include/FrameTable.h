// The numbers behind Frames.h. Do not edit: go test ./rts -run FrameTableHeader -update
#pragma once

// The fields of a frame's table, as offsets from its return address.
#define CMM_FRAME_FLAGS_AT (-4)
#define CMM_FRAME_TYPE_AT (-8)
#define CMM_FRAME_LAYOUT_AT (-16)
#define CMM_FRAME_BITMAP_SHIFT 6

// The flags.
#define CMM_FRAME_PINNED 1
#define CMM_FRAME_COPYABLE 8
#define CMM_FRAME_HOLDS_ROOM 16
