// Package testenv gives tests their files, targets and outside tools. A test that lacks a tool is
// skipped on a user's machine, and fails where the environment variable CI is set.
package testenv

import (
	"os"
	"os/exec"
	"runtime"
	"slices"
	"testing"

	_ "github.com/cmmc/cmmc/libc" // tests load code that calls C, with or without cgo
)

// Targets are the architectures that cmmc compiles for.
var Targets = []string{"amd64", "arm64"}

// OtherTarget returns the target that is not this machine.
func OtherTarget() string { return Targets[1-slices.Index(Targets, runtime.GOARCH)] }

// RunsNatively reports whether cmmc can run native code on this system.
func RunsNatively() bool { return runtime.GOOS == "linux" && slices.Contains(Targets, runtime.GOARCH) }

// NeedsLinux skips a test where native code cannot run. So does asking for a tool or a command.
func NeedsLinux(t testing.TB) {
	t.Helper()
	if !RunsNatively() {
		t.Skip("needs Linux, on amd64 or arm64")
	}
}

// InCI reports whether every tool must be present, and the slowest tests should run too.
func InCI() bool { return os.Getenv("CI") != "" }

// MoreInCI chooses how much a slow test tries: enough for a run after each change, or all of it in CI.
func MoreInCI[T any](usually, inCI T) T {
	if InCI() {
		return inCI
	}
	return usually
}

// Missing ends a test that cannot run for want of what it names.
func Missing(t testing.TB, what string) {
	t.Helper()
	if InCI() {
		t.Fatalf("CI lacks %s", what)
	}
	t.Skipf("needs %s", what)
}

// Tool returns the path of the named program.
func Tool(t testing.TB, name string) string {
	t.Helper()
	NeedsLinux(t)
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, name)
	}
	return path
}

// Machine is the name by which GNU tools and qemu know arch.
func Machine(arch string) string {
	return map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[arch]
}

// Emulator is the start of a command line that runs an executable for arch under qemu.
func Emulator(arch string) []string { return []string{"qemu-" + Machine(arch), "-L", crossRoot(arch)} }

func crossRoot(arch string) string { return "/usr/" + Machine(arch) + "-linux-gnu" }

// CrossTool returns the path of a GNU tool for arch, such as "gcc", "as" or "objdump".
func CrossTool(t testing.TB, arch, name string) string {
	t.Helper()
	return Tool(t, Machine(arch)+"-linux-gnu-"+name)
}

// Emulated reports whether the test itself runs under qemu, as the variable that names qemu's
// libraries shows. Such a test is slow, and should do less.
func Emulated() bool { return os.Getenv("QEMU_LD_PREFIX") != "" }

// AnyHost marks a test as parallel, and as showing nothing more under an emulator: it drives outside
// tools, or covers both targets from either host.
func AnyHost(t *testing.T) {
	t.Helper()
	if Emulated() {
		t.Skip("the same on every host")
	}
	t.Parallel()
}

// Rebuilds is AnyHost for a test that builds cmmc with other flags. From a cold cache that takes
// longer than all the other tests, so it runs only in CI.
func Rebuilds(t *testing.T) {
	t.Helper()
	if !InCI() || testing.Short() {
		t.Skip("builds cmmc again: set CI=true to run it")
	}
	AnyHost(t)
}

// EachTarget runs a test for each target, all in parallel, unless the host is emulated.
func EachTarget(t *testing.T, test func(t *testing.T, target string)) {
	t.Helper()
	AnyHost(t)
	for _, target := range Targets {
		t.Run(target, func(t *testing.T) {
			t.Parallel()
			test(t, target)
		})
	}
}

// Sysroot returns the directory under which arch's C library lies.
func Sysroot(t testing.TB, arch string) string {
	t.Helper()
	NeedsLinux(t)
	if arch == runtime.GOARCH && !Emulated() || arch == "amd64" && Emulated() {
		return "/"
	}
	root := crossRoot(arch)
	if _, err := os.Stat(root + "/lib/libc.so.6"); err != nil {
		Missing(t, "the C library in "+root)
	}
	return root
}

// Command returns a command that runs an executable for arch, under qemu if need be. It is killed
// when the test ends.
func Command(t testing.TB, arch, executable string, args ...string) *exec.Cmd {
	t.Helper()
	root := Sysroot(t, arch)
	if root == "/" {
		return exec.CommandContext(t.Context(), executable, args...)
	}
	qemu := Tool(t, "qemu-"+Machine(arch))
	cmd := exec.CommandContext(t.Context(), qemu, append([]string{"-L", root, executable}, args...)...)
	cmd.Env = append(os.Environ(), "CMMC_MEMORY=512M") // qemu is slow to reserve much address space
	return cmd
}

// Output runs cmd, which must succeed, and returns all that it printed.
func Output(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}
