//go:build amd64 || arm64

package link

import (
	"github.com/ebitengine/purego"

	"github.com/cmmc/cmmc/internal/hostc"
)

// crossCall is the address of crosscall2, which cgo or else purego defines.
var crossCall uintptr

func init() {
	hostc.Provide(hostc.Library{
		Open: purego.Dlopen, Close: purego.Dlclose, Symbol: purego.Dlsym,
		Call: purego.SyscallN, NewCallback: purego.NewCallback, CrossCall: crossCall,
	})
}
