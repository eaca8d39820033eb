//go:build !(linux && (amd64 || arm64))

package loader

import (
	"errors"
	"fmt"
	"runtime"

	"github.com/cmmc/cmmc/internal/object"
)

// CheckHost returns an error if this system cannot run Cmm.
func CheckHost() error {
	return fmt.Errorf("%w: native code runs only on Linux, on amd64 and arm64, and not on %s/%s",
		errors.ErrUnsupported, runtime.GOOS, runtime.GOARCH)
}

// Handle stands for a loaded module. Here every module is closed.
type Handle struct{}

// Closed returns a module that holds nothing.
func Closed() *Handle { return new(Handle) }

// Load fails on this system.
func Load(*object.Object, Config) (*Handle, error) { return nil, CheckHost() }

// Exec fails on this system.
func Exec(*object.Object, string, Linkage, []string) error { return CheckHost() }

// ExecFile fails on this system.
func ExecFile([]byte, []string) error { return CheckHost() }

// Lookup fails, as for any closed module.
func Lookup[F any](*Handle, string) (none F, _ error) { return none, ErrClosed }

// Address fails, as for any closed module.
func (*Handle) Address(string) (uintptr, error) { return 0, ErrClosed }

// Definition finds nothing.
func (*Handle) Definition(string) (*Proc, bool) { return nil, false }

// Replace fails, as for any closed module.
func (*Handle) Replace(string, *Handle, string) error { return ErrClosed }

// Runtime is nil.
func (*Handle) Runtime() *Handle { return nil }

// DeclareRoots fails, as for any closed module.
func (*Handle) DeclareRoots() error { return ErrClosed }

// GuestHeader is empty.
func GuestHeader() string { return "" }

// PlainC is false.
func (*Handle) PlainC() bool { return false }

// Close has nothing to free.
func (*Handle) Close() error { return nil }
