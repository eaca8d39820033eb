package driver

import (
	"strings"
	"sync"

	"github.com/cmmc/cmmc/internal/libc"
	"github.com/cmmc/cmmc/rts"
)

// supplyNonshared redirects the uses of C functions that no shared library has. It returns the
// source that defines them, or "" if there are none.
func (o *Options) supplyNonshared(parts []part, own definitions) string {
	var source strings.Builder
	shared := sync.OnceValue(o.libraryNames)
	for _, part := range parts {
		for s := range part {
			name := *s.name
			if s.defined || !libc.Is(name, libc.NeverShared|libc.LateShared) || !*s.hidden && own[name] != undefined {
				continue
			}
			if libc.Is(name, libc.LateShared) && (shared()[name] || !shared()["__xstat"]) {
				continue
			}
			source.WriteString("#define NEED_" + name + "\n")
			*s.name, *s.hidden = rts.NonsharedPrefix+name, false
		}
	}
	if source.Len() == 0 {
		return ""
	}
	return source.String() + include("os/linux/nonshared.cmm")
}
