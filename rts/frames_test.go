//go:build linux

package rts_test

import (
	"flag"
	"fmt"
	"os"
	"testing"

	"github.com/cmmc/cmmc/internal/frame"
	"github.com/cmmc/cmmc/internal/testing/testenv"
)

var update = flag.Bool("update", false, "write include/FrameTable.h")

// A program includes Frames.h without the runtime's macros, so its numbers stand in a header.
func TestFrameTableHeader(t *testing.T) {
	const path = "include/FrameTable.h"
	want := fmt.Sprintf(`// The numbers behind Frames.h. Do not edit: go test ./rts -run FrameTableHeader -update
#pragma once

// The fields of a frame's table, as offsets from its return address.
#define CMM_FRAME_FLAGS_AT (%d)
#define CMM_FRAME_TYPE_AT (%d)
#define CMM_FRAME_LAYOUT_AT (%d)
#define CMM_FRAME_BITMAP_SHIFT %d

// The flags.
#define CMM_FRAME_PINNED %d
#define CMM_FRAME_COPYABLE %d
#define CMM_FRAME_HOLDS_ROOM %d
`, frame.FlagsAt, frame.TypeAt, frame.LayoutAt, frame.BitmapShift, frame.Pinned, frame.Copyable, frame.HoldsRoom)
	if *update {
		testenv.Check(t, os.WriteFile(path, []byte(want), 0o644))
	}
	if got := testenv.ReadFile(t, path); got != want {
		t.Errorf("%s is out of date; it should be:\n%s", path, want)
	}
}
