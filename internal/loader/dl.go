//go:build linux && (amd64 || arm64)

package loader

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cmmc/cmmc/internal/hostc"
	"github.com/cmmc/cmmc/internal/object/sharedlib"
)

// cLibraries open the parts of the C library, when a program first needs each. They are never closed.
var cLibraries = func() (open []func() (uintptr, error)) {
	for _, name := range sharedlib.Standard {
		open = append(open, sync.OnceValues(func() (uintptr, error) { return hostc.Open(name, hostc.Lazy) }))
	}
	return open
}()

var openLibc = cLibraries[0]

// cSymbol returns a symbol that the process already has, or 0.
func cSymbol(name string) uintptr {
	address, _ := hostc.Symbol(hostc.Default, name)
	return address
}

// linkMap is the public start of the C library's struct link_map, which is what a handle points at.
type linkMap struct {
	base    uintptr
	path    *byte
	dynamic uintptr
	next    uintptr
}

var dladdr = sync.OnceValue(func() uintptr { return cSymbol("dladdr") })

// fileAt returns the path of the file that is loaded at an address, or nil.
func fileAt(address uintptr) *byte {
	// dladdr reads every symbol of the file, so libc's functions, which lie before its dynamic section, go without.
	if handle, err := openLibc(); err == nil {
		if c := at[linkMap](handle); c.base != 0 && c.base <= address && address < c.dynamic {
			return c.path
		}
	}
	var info struct {
		path *byte
		_    [3]uintptr
	}
	if int32(hostc.Call(dladdr(), address, uintptr(unsafe.Pointer(&info)))) == 0 {
		return nil
	}
	return info.path
}

// isInCLibrary also accepts musl, and the kernel's vDSO, to which libc leads for functions such as time.
func isInCLibrary(address uintptr) bool {
	name := filepath.Base(unix.BytePtrToString(fileAt(address)))
	return slices.Contains(sharedlib.Standard, name) || strings.HasPrefix(name, "linux-vdso") || strings.HasPrefix(name, "ld-musl-")
}

// isThreadLocal reports whether dlsym gave the calling thread's copy of a variable: an address that is
// mapped, as an absolute symbol's is not, and yet neither in a file nor at its end.
func isThreadLocal(address uintptr) bool {
	if fileAt(address) != nil || fileAt(address-1) != nil {
		return false
	}
	_, _, errno := unix.Syscall(unix.SYS_MSYNC, address&^uintptr(pageSize-1), 1, unix.MS_ASYNC)
	return errno == 0
}

func isOpen(path string) bool {
	handle, err := hostc.Open(path, hostc.Lazy|hostc.NoLoad)
	if err == nil {
		hostc.Close(handle)
	}
	return err == nil
}
