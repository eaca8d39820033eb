//go:build linux && (amd64 || arm64)

package loader

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/cmmc/cmmc/internal/hostc"
	"github.com/cmmc/cmmc/internal/object/elf"
	"github.com/cmmc/cmmc/internal/object/sharedlib"
)

// ld.so knows nothing of a mapping, so a proxy stands for it: a small shared library that needs the
// module's libraries and has its symbols. They then bind to each other as in an executable.

// askWhoCalls are the functions whose search starts from their caller's file. A module calls them
// through its proxy.
var askWhoCalls = [...]string{"dlsym", "dlvsym"}

// opening is the proxy that is being opened.
var opening struct {
	mu        sync.Mutex
	count     uint64
	construct func()
}

var proxyConstructor = sync.OnceValue(func() uintptr { return hostc.NewCallback(func() { opening.construct() }) })

func (l *libraries) openProxy(m *mapping, linkage Linkage, global bool, fill func() error) error {
	o := m.image.Object
	proxy := elf.Proxy{
		Platform: o.Platform, Needed: slices.Concat(linkage.Libraries, sharedlib.Standard[:1]), Constructor: proxyConstructor(),
	}
	for _, id := range linkage.Offered {
		proxy.Names, proxy.Addresses = append(proxy.Names, o.Symbols[id].Name), append(proxy.Addresses, m.address(id))
	}
	for _, name := range askWhoCalls {
		proxy.Forwarded = append(proxy.Forwarded, cSymbol(name))
	}
	file, err := memoryFile(proxy.File())
	if err != nil {
		return err
	}
	l.file = file

	opening.mu.Lock()
	defer opening.mu.Unlock()
	opening.count++
	path := uniquePath(file, opening.count)
	var fillErr error
	opening.construct = func() {
		l.handle, l.proxy = openHandle(path), path
		fillErr = fill()
	}
	defer func() { opening.construct = nil }()
	mode := hostc.Now
	if global {
		mode |= hostc.Global
	}
	if _, err := hostc.Open(path, mode); err != nil {
		return fmt.Errorf("cannot load a library: %w", err)
	}
	if len(proxy.Names) > 0 {
		if address, _ := hostc.Symbol(l.handle, proxy.Names[0]); address != proxy.Addresses[0] {
			return errors.New("with musl, and before glibc 2.28, only an executable can offer its symbols to libraries")
		}
	}
	return fillErr
}

// openHandle finds a library whose dlopen has yet to return.
func openHandle(path string) uintptr {
	handle, _ := openLibc() // the process started with it
	for unix.BytePtrToString(at[linkMap](handle).path) != path {
		handle = at[linkMap](handle).next
	}
	return handle
}

func memoryFile(contents []byte) (*os.File, error) {
	descriptor, err := unix.MemfdCreate("cmmc", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("cannot make a file in memory: %w", err)
	}
	file := os.NewFile(uintptr(descriptor), "cmmc")
	if _, err := file.Write(contents); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// uniquePath spells a number into the path of an open file, with "/" and "./" as its digits. ld.so
// takes two files of one name to be the same, and descriptors are used again.
// The path names the process, since a debugger opens it too.
func uniquePath(file *os.File, number uint64) string {
	process, _ := os.Readlink("/proc/self") // without /proc, opening the path fails
	digits := strings.NewReplacer("0", "/", "1", "./").Replace(fmt.Sprintf("%b", number))
	return fmt.Sprintf("/proc/%s/fd/%s%d", process, digits, file.Fd())
}

// ExecFile replaces the process by an executable, if the kernel can run it.
func ExecFile(executable []byte, args []string) error {
	file, err := memoryFile(executable)
	if err != nil {
		return err
	}
	return errors.Join(unix.Exec(uniquePath(file, 0), args, os.Environ()), file.Close())
}
