package gopackage_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/internal/testing/testenv"
)

// platform is a way to build a package.
type platform struct {
	os, arch, tags string
	isBaseline     bool // on amd64, it ignores the CPU's level
}

func (p platform) name() string {
	if p.isBaseline {
		return p.os + "-" + p.arch + "-baseline"
	}
	return p.os + "-" + p.arch + p.tags
}

// platforms lists those that can run here. The others need a standard library of their own, which is slow to build.
func platforms() []platform {
	here := platform{os: runtime.GOOS, arch: runtime.GOARCH}
	all := []platform{here, {os: here.os, arch: here.arch, tags: "purego"}}
	if here.arch == "amd64" {
		all = append(all, platform{os: here.os, arch: here.arch, isBaseline: true})
	}
	if here.os == "linux" && testenv.InCI() {
		all = append(all, platform{os: "linux", arch: testenv.OtherTarget()}, platform{os: "linux", arch: "riscv64"}, platform{os: "linux", arch: "arm"})
	}
	return all
}

// chooseBaseline goes in a file whose name sorts after the generated ones, so that it runs after their init.
const chooseBaseline = `//go:build baseline

package %s

func init() { cmmSetV3(false) }
`

// writeProgram makes a Go module of m's package, and a file that defines main.
func writeProgram(t *testing.T, m *cmm.Module, options cmmc.Options, mainFile string) (dir string) {
	t.Helper()
	dir = writePackage(t, m, "main", options)
	testenv.WriteFile(t, dir, "main.go", mainFile)
	return dir
}

func writePackage(t *testing.T, m *cmm.Module, name string, options cmmc.Options) (dir string) {
	t.Helper()
	options.Verify = true
	files, err := cmmc.GoPackage(m, name, &options)
	testenv.Check(t, err)
	files["go.mod"], files["late.go"] = []byte("module program\n\ngo 1.22\n"), fmt.Appendf(nil, chooseBaseline, name)
	dir = t.TempDir()
	for name, text := range files {
		testenv.WriteFile(t, dir, name, text)
	}
	return dir
}

func (p platform) goCommand(t *testing.T, dir, verb string, args ...string) *exec.Cmd {
	t.Helper()
	tags := p.tags
	if p.isBaseline {
		tags = "baseline"
	}
	cmd := exec.CommandContext(t.Context(), testenv.Tool(t, "go"), append([]string{verb, "-tags", tags}, args...)...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOOS="+p.os, "GOARCH="+p.arch, "CGO_ENABLED=0", "GOWORK=off")
	return cmd
}

// build vets the package in a directory, and returns the program that a go command makes of it.
func (p platform) build(t *testing.T, dir, verb string, args ...string) (program string) {
	t.Helper()
	program = filepath.Join(t.TempDir(), "program.exe")
	testenv.Output(t, p.goCommand(t, dir, verb, append(args, "-o", program)...))
	if !p.isBaseline {
		testenv.Output(t, p.goCommand(t, dir, "vet"))
	}
	return program
}

// run returns what a program prints.
func (p platform) run(t *testing.T, program string) string {
	t.Helper()
	if p.arch == runtime.GOARCH {
		return testenv.Output(t, exec.CommandContext(t.Context(), program))
	}
	machine := map[string]string{"amd64": "x86_64", "arm64": "aarch64", "riscv64": "riscv64", "arm": "arm"}[p.arch]
	return testenv.Output(t, exec.CommandContext(t.Context(), testenv.Tool(t, "qemu-"+machine), program))
}

// expectEverywhere runs the program on each platform.
func expectEverywhere(t *testing.T, dir, want string) {
	t.Helper()
	for _, p := range platforms() {
		t.Run(p.name(), func(t *testing.T) {
			t.Parallel()
			testenv.Equal(t, p.run(t, p.build(t, dir, "build")), want)
		})
	}
}
