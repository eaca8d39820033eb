package driver

import (
	"slices"
	"strings"
	"sync"

	"github.com/cmmc/cmmc/rts"
)

// The names that rts/os/linux/nonshared.cmm can supply: those that every glibc keeps out of libc.so.6, and
// those that it did before version 2.33.
var (
	neverShared = []string{"atexit", "at_quick_exit", "pthread_atfork", "__pthread_atfork", "__stack_chk_fail_local", "__dso_handle"}
	lateShared  = []string{"stat", "stat64", "lstat", "lstat64", "fstat", "fstat64", "fstatat", "fstatat64", "mknod", "mknodat"}
)

// supplyNonshared redirects the uses of C functions that no shared library has. It returns the
// source that defines them, or "" if there are none.
func (o *Options) supplyNonshared(parts []part, own definitions) string {
	var source strings.Builder
	shared := sync.OnceValue(o.libraryNames)
	for _, part := range parts {
		for s := range part {
			name := *s.name
			if s.defined || !slices.Contains(neverShared, name) && !slices.Contains(lateShared, name) || !*s.hidden && own[name] != undefined {
				continue
			}
			if slices.Contains(lateShared, name) && (shared()[name] || !shared()["__xstat"]) {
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
