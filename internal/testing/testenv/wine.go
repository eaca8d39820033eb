package testenv

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Go's runtime needs this function, which Wine has only from version 9 on.
const processPrng = `
unsigned char SystemFunction036(void *, unsigned long);
int ProcessPrng(void *bytes, unsigned long long size) { return SystemFunction036(bytes, size); }
`

// Wine sets up a Windows for amd64 that lasts as long as the test, which takes some seconds. The result makes its commands.
func Wine(t testing.TB) func(program string, args ...string) *exec.Cmd {
	t.Helper()
	wine, server, compiler := Tool(t, "wine"), Tool(t, "wineserver"), Tool(t, "x86_64-w64-mingw32-gcc")
	prefix := t.TempDir()
	environment := append(os.Environ(), "WINEPREFIX="+prefix, "WINEDEBUG=-all", "WINEDLLOVERRIDES=mscoree,mshtml=")
	t.Cleanup(func() {
		wait := exec.CommandContext(context.WithoutCancel(t.Context()), server, "--wait")
		wait.Env = environment
		Output(t, wait)
	})
	command := func(program string, args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), wine, append([]string{program}, args...)...)
		cmd.Env = environment
		return cmd
	}
	Check(t, command("wineboot").Run())
	library := filepath.Join(prefix, "drive_c", "windows", "system32", "bcryptprimitives.dll")
	if _, err := os.Stat(library); err != nil {
		Output(t, exec.CommandContext(t.Context(), compiler, "-shared", "-o", library, WriteFile(t, t.TempDir(), "prng.c", processPrng), "-ladvapi32"))
	}
	return command
}
