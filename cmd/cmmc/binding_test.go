//go:build linux

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/cmmc/cmmc/internal/testing/testenv"
)

// directive returns what follows "// NAME:" in a file.
func directive(t *testing.T, path, name string) string {
	found := regexp.MustCompile(`// ` + name + `: (.*)`).FindStringSubmatch(testenv.ReadFile(t, path))
	if found == nil {
		return ""
	}
	return found[1]
}

// buildLibrary builds testdata/binding/NAME.c in dir, with what it needs, and returns its path.
func buildLibrary(t *testing.T, target, dir, name string) string {
	source, library := "testdata/binding/"+name+".c", filepath.Join(dir, "lib"+name+".so")
	args := []string{"-shared", "-fPIC", "-fno-builtin", "-Wl,-rpath,$ORIGIN", source, "-o", library}
	if needed := directive(t, source, "NEEDS"); needed != "" {
		buildLibrary(t, target, dir, needed)
		args = append(args, "-L"+dir, "-l"+needed)
	}
	if versions := directive(t, source, "VERSIONS"); versions != "" {
		args = append(args, "-Wl,--version-script="+testenv.WriteFile(t, dir, name+".map", versions))
	}
	testenv.Output(t, exec.Command(testenv.CrossTool(t, target, "gcc"), args...))
	return library
}

// TestBinding checks that every way of running a program binds its libraries as ld.so does.
func TestBinding(t *testing.T) {
	t.Parallel()
	for _, source := range testenv.Glob(t, "testdata/binding/*.cmm") {
		for _, target := range testenv.Targets {
			if target == runtime.GOARCH || !testenv.Emulated() {
				t.Run(withoutExtension(filepath.Base(source))+"/"+target, func(t *testing.T) { testBinding(t, target, source) })
			}
		}
	}
}

func testBinding(t *testing.T, target, source string) {
	t.Parallel()
	dir, args, env := t.TempDir(), []string{source}, []string{asCommand + "=1"}
	for name := range strings.FieldsSeq(directive(t, source, "LIBRARIES")) {
		args = append(args, "-l", buildLibrary(t, target, dir, name))
	}
	if name := directive(t, source, "PRELOAD"); name != "" {
		preload := "LD_PRELOAD=" + buildLibrary(t, target, dir, name)
		if testenv.Sysroot(t, target) != "/" {
			preload = "QEMU_SET_ENV=" + preload
		}
		env = append(env, preload)
	}
	want, refusal := testenv.ReadFile(t, withoutExtension(source)+".out"), directive(t, source, "STDERR")
	check := func(cmd *exec.Cmd) {
		cmd.Env = append(os.Environ(), env...)
		out, err := cmd.CombinedOutput()
		if refusal == "" && (err != nil || string(out) != want) || !strings.Contains(string(out), refusal) {
			t.Errorf("%s: %v\n%s", cmd, err, out)
		}
	}
	command := func(verb ...string) *exec.Cmd {
		return testenv.Command(t, runtime.GOARCH, self, append(verb, args...)...)
	}
	for _, level := range []string{"-O0", "-O2"} {
		compile := []string{"compile", level, "--target", target, "-o", dir + "/program"}
		if refusal != "" {
			check(command(compile...))
		} else {
			succeed(t, append(compile, args...)...)
			check(testenv.Command(t, target, dir+"/program"))
		}
		if target == runtime.GOARCH {
			check(command("run", level))
		}
	}
	if target == runtime.GOARCH {
		check(command("run", "--interpret"))
	}
}

func TestCLinkersKeepNamesFromGlibc(t *testing.T) {
	testenv.EachTarget(t, func(t *testing.T, target string) {
		dir := t.TempDir()
		object := compileAlone(t, target, nil, "-c", testenv.WriteFile(t, dir, "names.cmm", `
			section "data" { stdout: bits64 5; from: bits64 3; to: bits64; }
			malloc(bits64 n) { return (n + 1); }
			memcpy(bits64 n) { jump malloc(n); }
			export "C" main() returns (bits32) {
				prim %memcpy(to, from, bits64[stdout], 1);
				(bits64 n) = call memcpy(bits64[to]);
				foreign "C" printf("%ld\n", n);
				return (0);
			}`))
		wantSilence(t, exec.Command(testenv.CrossTool(t, target, "gcc"), object, "-o", dir+"/program"))
		wantOutput(t, testenv.Command(t, target, dir+"/program"), "4\n")
	})
}
