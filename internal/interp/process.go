//go:build linux && (amd64 || arm64)

package interp

import (
	"encoding/binary"
	"sync"
	"syscall"

	"github.com/cmmc/cmmc/internal/hostc"
	"github.com/cmmc/cmmc/internal/loader"
)

// This file joins a program to the process's own C library and kernel.

// mapInProcess puts the image in memory, and returns the addresses of its arguments and of its first thread.
func (im *image) mapInProcess(c Config) (argv, thread uint64, err error) {
	if err := catchFaultsInC(); err != nil {
		return 0, 0, err
	}
	linkage := loader.Linkage{Libraries: c.Libraries}
	if c.Offered != nil {
		if linkage.Offered, err = c.Offered(&im.Object); err != nil {
			return 0, 0, err
		}
	}
	mapped, err := loader.Map(&im.Object, linkage, c.Args, func(memory *loader.Mapped) {
		im.memory = memory
		im.bindProgram(c.Whole)
		for _, e := range im.entries {
			cEntries.Store(addressOf(e), e)
		}
	})
	if err != nil {
		im.forgetEntries()
		return 0, 0, err
	}
	return uint64(mapped.Argv), uint64(mapped.Thread), nil
}

var callback = sync.OnceValue(func() uintptr {
	return hostc.NewCallback(func(frame *cFrame, key uint64) {
		if key == 0 {
			faultInC(frame)
		}
		found, _ := cEntries.Load(key)
		entry := found.(*cEntry)
		if !entry.program.activate(entry.routine, frame) {
			select {} // the C code that called cannot be unwound, and must not go on
		}
	})
})

// appendThunk appends machine code that C can call to reach the entry.
func (im *image) appendThunk(code []byte, entry *cEntry) []byte {
	code = append(code, im.Platform.Arch.Thunk().Code...)
	for _, word := range []uint64{uint64(enterFromCAddress), uint64(callback()), addressOf(entry)} {
		code = binary.LittleEndian.AppendUint64(code, word)
	}
	return code
}

func systemCall(args [7]uint64) uint64 {
	result, _, errno := syscall.Syscall6(uintptr(args[0]),
		uintptr(args[1]), uintptr(args[2]), uintptr(args[3]), uintptr(args[4]), uintptr(args[5]), uintptr(args[6]))
	if errno != 0 {
		return -uint64(errno)
	}
	return uint64(result)
}
