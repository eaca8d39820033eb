//go:build !(linux && (amd64 || arm64))

package interp

import "github.com/cmmc/cmmc/internal/loader"

// Only a standalone program runs on this system.

func (*image) mapInProcess(Config) (argv, thread uint64, err error) { return 0, 0, loader.CheckHost() }

func (*image) appendThunk(code []byte, _ *cEntry) []byte { return code }

func systemCall([7]uint64) uint64 { panic(otherFault("a system call of Linux's cannot be made here")) }
