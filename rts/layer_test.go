//go:build linux

package rts_test

import (
	"io/fs"
	"regexp"
	"strings"
	"testing"

	"github.com/cmmc/cmmc/internal/testing/testenv"
	"github.com/cmmc/cmmc/rts"
)

// pthread_sigmask is left out, since the runtime stands in for that function of POSIX's.
var systemSpecific = regexp.MustCompile(`%syscall|\b(SYS|FUTEX|EPOLL|MADV|PROT|MAP|CLOCK|O|F|SC|PR)_\w+|` +
	`\b(syscall|sysconf|mmap|madvise|clock_gettime|__errno_location|sem_\w+|pthread_(create|join|[gs]etspecific|(key|mutex|cond)_\w+))\(`)

func TestOnlyOneLayerKnowsTheSystem(t *testing.T) {
	comment := regexp.MustCompile(`//.*`)
	testenv.Check(t, fs.WalkDir(rts.Sources, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasPrefix(path, "os/") {
			return err
		}
		text, err := fs.ReadFile(rts.Sources, path)
		for _, name := range systemSpecific.FindAll(comment.ReplaceAll(text, nil), -1) {
			t.Errorf("%s has %s, which belongs behind os/os.h", path, name)
		}
		return err
	}))
}
