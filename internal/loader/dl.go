//go:build linux

package loader

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"

	"github.com/cmmc/cmmc/internal/object/sharedlib"
)

// cLibraries open the parts of the C library, when a program first needs each. They are never closed.
var cLibraries = func() (open []func() (uintptr, error)) {
	for _, name := range sharedlib.Standard {
		open = append(open, sync.OnceValues(func() (uintptr, error) { return purego.Dlopen(name, purego.RTLD_LAZY) }))
	}
	return open
}()

var openLibc = cLibraries[0]

func dlsym(handle uintptr, name string) (uintptr, bool) {
	address, err := purego.Dlsym(handle, name)
	return address, err == nil
}

// cSymbol returns a symbol that the process already has, or 0.
func cSymbol(name string) uintptr {
	address, _ := dlsym(purego.RTLD_DEFAULT, name)
	return address
}

// linkMap is the public start of glibc's struct link_map, which is what a handle points at.
type linkMap struct {
	base           uintptr
	path           *byte
	dynamic        uintptr
	next, previous uintptr
}

var dladdr1 = sync.OnceValue(func() uintptr { return cSymbol("dladdr1") })

// fileAt returns the handle of the file that is loaded at an address, or 0.
func fileAt(address uintptr) uintptr {
	const wantLinkMap = 2 // RTLD_DL_LINKMAP
	// dladdr reads every symbol of the file, so libc's functions, which lie before its dynamic section, go without.
	if handle, err := openLibc(); err == nil {
		if c := at[linkMap](handle); c.base != 0 && c.base <= address && address < c.dynamic {
			return handle
		}
	}
	var (
		info   [4]uintptr
		handle uintptr
	)
	purego.SyscallN(dladdr1(), address, uintptr(unsafe.Pointer(&info)), uintptr(unsafe.Pointer(&handle)), wantLinkMap)
	return handle
}

// isInCLibrary also accepts the kernel's vDSO, to which libc leads for functions such as time.
func isInCLibrary(address uintptr) bool {
	handle := fileAt(address)
	if handle == 0 {
		return false
	}
	name := filepath.Base(unix.BytePtrToString(at[linkMap](handle).path))
	return slices.Contains(sharedlib.Standard, name) || strings.HasPrefix(name, "linux-vdso")
}

// isThreadLocal reports whether dlsym gave the calling thread's copy of a variable: an address that is
// mapped, as an absolute symbol's is not, and yet neither in a file nor at its end.
func isThreadLocal(address uintptr) bool {
	if fileAt(address) != 0 || fileAt(address-1) != 0 {
		return false
	}
	_, _, errno := unix.Syscall(unix.SYS_MSYNC, address&^uintptr(pageSize-1), 1, unix.MS_ASYNC)
	return errno == 0
}

func isOpen(path string) bool {
	const noLoad = 4 // RTLD_NOLOAD
	handle, err := purego.Dlopen(path, purego.RTLD_LAZY|noLoad)
	if err == nil {
		_ = purego.Dlclose(handle) // fails only for a handle that is not open
	}
	return err == nil
}
