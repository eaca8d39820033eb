package goasm_test

import (
	"os"
	"runtime"
	"testing"

	"github.com/twitchyliquid64/golang-asm/obj"
	"github.com/twitchyliquid64/golang-asm/obj/x86"

	"github.com/cmmc/cmmc/internal/goasm"
	"github.com/cmmc/cmmc/internal/testing/testenv"
)

// Each of these, which today's Go accepts or ignores, is fatal to the library.
var settings = map[string]string{
	"GOARM": "7,softfloat", "GOPPC64": "power10", "GOWASM": "threads", "GOMIPS": "x", "GOMIPS64": "x", "GOOS": "wasip1",
}

func TestTheEnvironmentNeitherEndsTheProcessNorChanges(t *testing.T) {
	const isChild = "GOASM_TEST_CHILD"
	if os.Getenv(isChild) == "" {
		child := testenv.Command(t, runtime.GOARCH, os.Args[0], "-test.run="+t.Name())
		child.Env = append(os.Environ(), isChild+"=1")
		for name, value := range settings {
			child.Env = append(child.Env, name+"="+value)
		}
		testenv.Output(t, child)
		return
	}
	if got := goasm.New(&x86.Linkamd64).Encode(&obj.Prog{As: x86.ASYSCALL}); string(got) != "\x0f\x05" {
		t.Errorf("syscall is %x", got)
	}
	for name, value := range settings {
		if got := os.Getenv(name); got != value {
			t.Errorf("%s is now %q", name, got)
		}
	}
}
