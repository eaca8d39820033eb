//go:build linux

package object_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cmmc/cmmc/internal/object/elf"
	"github.com/cmmc/cmmc/internal/object/sharedlib"
	"github.com/cmmc/cmmc/internal/testing/testenv"
)

// stubLibrary builds a shared library under root that defines the given functions.
func stubLibrary(t *testing.T, arch string, root, path string, functions ...string) {
	t.Helper()
	var text string
	for _, name := range functions {
		text += ".globl " + name + "\n" + name + ": ret\n"
	}
	source := testenv.WriteFile(t, root, path+".s", text)
	testenv.Output(t, exec.Command(testenv.CrossTool(t, arch, "gcc"), "-shared", "-nostdlib",
		"-Wl,-soname,"+filepath.Base(path), source, "-o", filepath.Join(root, path)))
}

func TestLinkerScriptsAndLinksInASysroot(t *testing.T) {
	testenv.EachTarget(t, func(t *testing.T, arch string) {
		root := t.TempDir()
		stubLibrary(t, arch, root, "lib/libc.so.6", "__libc_start_main")
		stubLibrary(t, arch, root, "opt/real/liba.so.1", "a")
		stubLibrary(t, arch, root, "usr/lib/libb.so.2", "b")
		for name, text := range map[string]string{
			"libplain.so":    "INPUT(libb.so.2)",
			"libgroup.so":    "/* INPUT(no.so) ( */ OUTPUT_FORMAT(a, b)\nGROUP ( /opt/real/liba.so.1/**/ x.a AS_NEEDED ( -lb ) )",
			"libnested.so":   `INPUT("libplain.so", -llinked);`,
			"libmarked.so":   "SEARCH_DIR(=/opt/real) INPUT(-l:liba.so.1 $SYSROOT/usr/lib/libb.so.2)",
			"libarchived.so": "GROUP(libb.so.2 -lstatic)", "libstatic.a": "",
			"libone.so": "INPUT(-ltwo libb.so.2)", "libtwo.so": "INPUT(-lone -llinked)",
			"libself.so": "INPUT(libself.so)", "libbroken.so": "INPUT(-lnone)", "libopen.so": "GROUP(libb.so.2",
		} {
			testenv.WriteFile(t, root, "usr/lib/"+name, text)
		}
		for link, target := range map[string]string{
			"opt/alias": "/opt/real", "usr/lib/liblinked.so": "/opt/alias/liba.so.1",
			"usr/lib/libabove.so": "../../../../opt/alias/liba.so.1", "usr/lib/libloop.so": "/usr/lib/libloop.so",
		} {
			testenv.Check(t, os.Symlink(target, filepath.Join(root, link)))
		}
		const a, b = "/opt/real/liba.so.1 ", "/usr/lib/libb.so.2 "
		path := sharedlib.Path{Sysroot: root}
		for name, want := range map[string]string{
			"plain": b, "group": a + b, "nested": b + a, "marked": a + b, "archived": b, "one": a + b,
			"linked": a, "above": a, root + "/usr/lib/libplain.so": b,
		} {
			files, err := path.Find(platforms[arch], []string{name})
			if got := strings.ReplaceAll(strings.Join(files, " ")+" ", root, ""); got != want {
				t.Errorf("-l %s gives %q, %v; want %q", name, got, err, want)
			}
		}
		for name, want := range map[string]string{
			"self": "leads to no shared library", "open": "a ')' is missing", "loop": "cannot find",
			"broken": "libbroken.so: cannot find the shared library libnone.so",
		} {
			if _, err := path.Find(platforms[arch], []string{name}); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("-l %s gives %v, want %q", name, err, want)
			}
		}
		for used, want := range map[string][]string{"a": {"liba.so.1", "libc.so.6"}, "b": {"liba.so.1", "libb.so.2", "libc.so.6"}} {
			options := elf.ExecutableOptions{Entry: "entry", Path: path, Libraries: []string{"group"}}
			needed, _ := openELF(t, link(t, options, forwarder(arch, "entry", used))).ImportedLibraries()
			if !cmp.Equal(needed, want) {
				t.Errorf("a program that uses %s needs %q, want %q", used, needed, want)
			}
		}
	})
}

func TestOldGlibcHasSeveralLibraries(t *testing.T) {
	testenv.EachTarget(t, func(t *testing.T, arch string) {
		root := t.TempDir()
		stubLibrary(t, arch, root, "lib/libc.so.6", "__libc_start_main")
		stubLibrary(t, arch, root, "lib/libpthread.so.0", "pthread_create")
		stubLibrary(t, arch, root, "lib/libdl.so.2", "dlopen")
		stubLibrary(t, arch, root, "lib/librt.so.1", "shm_open")
		program := link(t, elf.ExecutableOptions{Entry: "entry", Path: sharedlib.Path{Sysroot: root}},
			forwarder(arch, "entry", "pthread_create"), forwarder(arch, "other", "shm_open"))
		needed, _ := openELF(t, program).ImportedLibraries()
		if want := []string{"libc.so.6", "libpthread.so.0", "librt.so.1"}; !cmp.Equal(needed, want) {
			t.Errorf("needs %q, want %q", needed, want)
		}
	})
}
