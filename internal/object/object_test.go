//go:build linux

package object_test

import (
	"bytes"
	stdelf "debug/elf"
	"encoding/binary"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/cmmc/cmmc/amd64"
	"github.com/cmmc/cmmc/arm64"
	"github.com/cmmc/cmmc/internal/frame"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/internal/object/elf"
	"github.com/cmmc/cmmc/internal/object/sharedlib"
	"github.com/cmmc/cmmc/internal/testing/testenv"
)

// The symbols of forwarder.
const (
	entry object.SymbolID = iota + 1
	callee
	pointer
	text
)

var platforms = map[string]*object.Platform{"amd64": amd64.Linux, "arm64": arm64.Linux}

// kindOf returns the target's relocation that has the given type in ELF.
func kindOf[T ~int](arch string, elfType T) object.RelocKind {
	return object.RelocKind(slices.Index(platforms[arch].ELF.Types, uint32(elfType)))
}

func words(instructions ...uint32) []byte {
	code, _ := binary.Append(nil, binary.LittleEndian, instructions)
	return code
}

// forwarder defines the C function name, which jumps to target with the address of "42", read
// through the GOT and a relocated pointer.
func forwarder(arch string, name, target string) *object.Object {
	code := object.Section{
		// mov pointer@GOTPCREL(%rip), %rdi; mov (%rdi), %rdi; jmp callee
		Bytes: []byte{0x48, 0x8b, 0x3d, 0, 0, 0, 0, 0x48, 0x8b, 0x3f, 0xe9, 0, 0, 0, 0},
		Relocs: []object.Reloc{
			{Offset: 3, Addend: -4, Symbol: pointer, Kind: kindOf(arch, stdelf.R_X86_64_GOTPCREL)},
			{Offset: 11, Addend: -4, Symbol: callee, Kind: kindOf(arch, stdelf.R_X86_64_PLT32)},
		},
	}
	if arch == "arm64" {
		code = object.Section{
			// adrp x0, :got:pointer; ldr x0, [x0, :got_lo12:pointer]; ldr x0, [x0]; b callee
			Bytes: words(0x90000000, 0xf9400000, 0xf9400000, 0x14000000),
			Relocs: []object.Reloc{
				{Symbol: pointer, Kind: kindOf(arch, stdelf.R_AARCH64_ADR_GOT_PAGE)},
				{Offset: 4, Symbol: pointer, Kind: kindOf(arch, stdelf.R_AARCH64_LD64_GOT_LO12_NC)},
				{Offset: 12, Symbol: callee, Kind: kindOf(arch, stdelf.R_AARCH64_JUMP26)},
			},
		}
	}
	code.Size = int64(len(code.Bytes))
	o := &object.Object{Platform: platforms[arch], Debug: true, Notes: []byte{0, 200}, Files: []string{"dir/é.cmm"}}
	o.Sections[object.Text] = code
	o.Sections[object.ROData] = object.Section{Bytes: []byte("142\x00"), Size: 4}
	o.Sections[object.RelROData] = object.Section{
		Bytes: make([]byte, 8), Size: 8, Align: 8, Relocs: []object.Reloc{{Addend: 1, Symbol: text, Kind: object.Abs64}},
	}
	o.Sections[object.BSS] = object.Section{Size: 1 << 20, Align: 64}
	o.Symbols = []object.Symbol{
		entry:   {Name: name, Section: object.Text, Code: true, Size: code.Size},
		callee:  {Name: target},
		pointer: {Name: name + "_pointer", Section: object.RelROData, Size: 8},
		text:    {Name: ".Ltext", Section: object.ROData, Local: true},
	}
	o.Procs = []object.Proc{{
		Symbol: entry,
		Rows: []object.Row{{Line: 3}, {Offset: 4, Line: 40, Frame: 16, Inlined: 1},
			{Offset: 8, Line: 4, Frame: frame.Unknown}},
		Inlined: []object.InlinedCall{{Callee: entry, Line: 4}},
		View: object.View{
			Blocks: []object.Block{{Inlined: 1}}, BlockRuns: []object.BlockRun{{Offset: 4, Block: 1}},
			Locals: []object.Local{{Name: "n", Type: ir.I64, Param: true, Places: []object.Place{{End: 8, Where: -8}}}},
		},
	}}
	return o
}

// leaf defines a C function that returns the first byte of its argument or, if it stores, writes
// to the symbol entry_pointer.
func leaf(arch string, name string, stores bool) *object.Object {
	code := object.Section{Bytes: []byte{0x0f, 0xb6, 0x07, 0xc3}} // movzbl (%rdi), %eax; ret
	switch {
	case arch == "arm64" && stores: // adrp x1, pointer; add x1, x1, :lo12:pointer; str x0, [x1]; ret
		code.Bytes = words(0x90000001, 0x91000021, 0xf9000020, 0xd65f03c0)
		code.Relocs = []object.Reloc{{Symbol: 2, Kind: kindOf(arch, stdelf.R_AARCH64_ADR_PREL_PG_HI21)}, {Offset: 4, Symbol: 2, Kind: kindOf(arch, stdelf.R_AARCH64_ADD_ABS_LO12_NC)}}
	case arch == "arm64": // ldrb w0, [x0]; ret
		code.Bytes = words(0x39400000, 0xd65f03c0)
	case stores: // mov %rdi, pointer(%rip); ret
		code.Bytes = []byte{0x48, 0x89, 0x3d, 0, 0, 0, 0, 0xc3}
		code.Relocs = []object.Reloc{{Offset: 3, Addend: -4, Symbol: 2, Kind: object.PC32}}
	}
	o := &object.Object{
		Platform: platforms[arch], Symbols: []object.Symbol{{}, {Name: name, Section: object.Text, Code: true}, {Name: "entry_pointer"}},
	}
	code.Align = 4
	o.Sections[object.Text] = code
	return o
}

func options(t *testing.T, arch string) elf.ExecutableOptions {
	return elf.ExecutableOptions{Entry: "entry", Path: sharedlib.Path{Sysroot: testenv.Sysroot(t, arch)}}
}

func link(t *testing.T, options elf.ExecutableOptions, objects ...*object.Object) string {
	t.Helper()
	file, err := elf.Executable(objects, options)
	testenv.Check(t, err)
	return testenv.WriteFile(t, t.TempDir(), "program", file)
}

func wantStatus(t *testing.T, arch string, program string, want int, env ...string) {
	t.Helper()
	cmd := testenv.Command(t, arch, program)
	cmd.Dir, cmd.Env = t.TempDir(), append(os.Environ(), env...)
	if out, err := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != want {
		t.Errorf("%s: %v, want status %d\n%s", cmd, err, want, out)
	}
}

func openELF(t *testing.T, path string) *stdelf.File {
	t.Helper()
	f, err := stdelf.Open(path)
	testenv.Check(t, err)
	t.Cleanup(func() { f.Close() })
	return f
}

func TestDynamicExecutable(t *testing.T) {
	testenv.EachTarget(t, func(t *testing.T, arch string) {
		program := link(t, options(t, arch), forwarder(arch, "entry", "atoi"))
		wantStatus(t, arch, program, 42)
		if needed, _ := openELF(t, program).ImportedLibraries(); !cmp.Equal(needed, []string{"libc.so.6"}) {
			t.Errorf("needs %q", needed)
		}
		readelf := exec.Command(testenv.CrossTool(t, arch, "readelf"), "-aW", "--debug-dump", program)
		if out := testenv.Output(t, readelf); strings.Contains(out, "Warning") || strings.Contains(out, "Error") {
			t.Error(out)
		}
		testenv.Output(t, exec.Command(testenv.CrossTool(t, arch, "strip"), program))
		wantStatus(t, arch, program, 42)
	})
}

func TestStaticExecutable(t *testing.T) {
	testenv.EachTarget(t, func(t *testing.T, arch string) {
		optional := forwarder(arch, "unused", "fflush")
		optional.Symbols[callee].Weak = true
		program := link(t, options(t, arch), forwarder(arch, "entry", "first"), leaf(arch, "first", false), optional)
		wantStatus(t, arch, program, '4')
		for _, p := range openELF(t, program).Progs {
			if p.Type == stdelf.PT_INTERP || p.Flags&stdelf.PF_X != 0 && p.Flags&stdelf.PF_W != 0 {
				t.Errorf("has the segment %v %v", p.Type, p.Flags)
			}
		}
		if out := testenv.Output(t, exec.Command(testenv.CrossTool(t, arch, "strip"), program)); out != "" {
			t.Error(out)
		}
		wantStatus(t, arch, program, '4')
	})
}

func TestRelocatedDataIsReadOnly(t *testing.T) {
	testenv.EachTarget(t, func(t *testing.T, arch string) {
		const killed = -1
		objects := []*object.Object{forwarder(arch, "entry", "store"), leaf(arch, "store", true)}
		wantStatus(t, arch, link(t, options(t, arch), objects...), killed)
		wantStatus(t, arch, link(t, options(t, arch), append(objects, forwarder(arch, "unused", "puts"))...), killed)
	})
}

func TestSymbolVersionsAreTheSystemLinkers(t *testing.T) {
	testenv.EachTarget(t, func(t *testing.T, arch string) {
		objects := []*object.Object{forwarder(arch, "entry", "atoi")}
		names := []string{"memcpy", "pow", "exp", "realpath", "pthread_cond_wait", "pthread_create", "stdout"}
		for _, name := range names {
			objects = append(objects, forwarder(arch, "calls_"+name, name))
		}
		versions := func(program string) map[string]stdelf.ImportedSymbol {
			symbols, _ := openELF(t, program).ImportedSymbols()
			byName := map[string]stdelf.ImportedSymbol{}
			for _, s := range symbols {
				byName[s.Name] = s
			}
			return byName
		}
		ours := link(t, options(t, arch), objects...)
		wantStatus(t, arch, ours, 42)
		whole, _ := object.Link(objects...)
		theirs := filepath.Join(t.TempDir(), "lib.so")
		testenv.Output(t, exec.Command(testenv.CrossTool(t, arch, "gcc"), "-shared",
			testenv.WriteFile(t, t.TempDir(), "a.o", elf.Relocatable(whole)), "-lm", "-o", theirs))
		for _, name := range names {
			if got, want := versions(ours)[name], versions(theirs)[name]; got != want || got.Version == "" {
				t.Errorf("%s is %v, want %v", name, got, want)
			}
		}
	})
}

func TestLibraries(t *testing.T) {
	testenv.EachTarget(t, func(t *testing.T, arch string) {
		source := testenv.WriteFile(t, t.TempDir(), "twice.c",
			[]byte("int back(char *); int twice(char *s) { return 2 * back(s); }"))
		dir := filepath.Dir(source)
		testenv.Output(t, exec.Command(testenv.CrossTool(t, arch, "gcc"), "-shared", "-fPIC",
			"-Wl,-soname,libtwice.so.10", source, "-o", dir+"/libtwice.so.10"))
		testenv.WriteFile(t, dir, "libtwice.so", "INPUT(libtwice.so.10)")
		testenv.WriteFile(t, dir, "libtwice.so.9", "")
		objects := []*object.Object{forwarder(arch, "entry", "twice"), leaf(arch, "back", false)}
		o := options(t, arch)
		o.Libraries = []string{"twice"}
		if _, err := elf.Executable(objects, o); err == nil ||
			!strings.Contains(err.Error(), "cannot find the shared library libtwice.so") {
			t.Errorf("without its directory: %v", err)
		}
		o.Path.Dirs = []string{dir}
		for _, name := range []string{"twice", "libtwice.so.10", dir + "/libtwice.so.10"} {
			o.Libraries = []string{"m", name, "pthread"}
			wantStatus(t, arch, link(t, o, objects...), 2*'4', "LD_LIBRARY_PATH="+dir)
		}
	})
}

func TestWithoutTheTargetsLibraries(t *testing.T) {
	arch := "arm64"
	if runtime.GOARCH == "arm64" {
		arch = "amd64"
	}
	bare := *platforms[arch]
	bare.OS.Triple = "none" // so that the search misses the directories of its libraries
	calls := func(name, target string) *object.Object {
		o := forwarder(arch, name, target)
		o.Platform = &bare
		return o
	}
	o := elf.ExecutableOptions{Entry: "entry"}
	wantStatus(t, arch, link(t, o, calls("entry", "atoi"), calls("unused", "pow")), 42)
	wantStatus(t, arch, link(t, o, calls("entry", "putz")), 127)
	o.Path.Sysroot = t.TempDir()
	if _, err := elf.Executable([]*object.Object{forwarder(arch, "entry", "atoi")}, o); err == nil ||
		!strings.Contains(err.Error(), "libc.so.6") {
		t.Errorf("with an empty sysroot: %v", err)
	}
}

func TestLinkErrors(t *testing.T) {
	testenv.EachTarget(t, func(t *testing.T, arch string) {
		far := forwarder(arch, "far", "atoi")
		far.Symbols[pointer].Section, far.Symbols[pointer].Offset = object.BSS, 5<<30
		far.Sections[object.BSS].Size = 6 << 30
		other := map[string]string{"amd64": "arm64", "arm64": "amd64"}[arch]
		for want, o := range map[string]*object.Object{
			"entry is defined twice":      forwarder(arch, "entry", "atoi"),
			"undefined: putz":             forwarder(arch, "f", "putz"),
			"errno is a thread-local":     forwarder(arch, "f", "errno"),
			"far_pointer is out of reach": far,
			"cannot link":                 forwarder(other, "f", "atoi"),
		} {
			_, err := elf.Executable([]*object.Object{forwarder(arch, "entry", "atoi"), o}, options(t, arch))
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	})
}

func TestBranchReach(t *testing.T) {
	for offset, reaches := range map[int64]bool{12 + 128<<20 - 4: true, 12 + 128<<20: false} {
		o := forwarder("arm64", "entry", "far")
		o.Symbols[callee] = object.Symbol{Name: "far", Section: object.Text, Offset: offset}
		o.Sections[object.Text].Size = offset + 4
		image := object.NewImage(o, 4096)
		if err := image.Load(make([]byte, image.Size), 0, nil); (err == nil) != reaches {
			t.Errorf("a branch to %#x: %v", offset, err)
		}
	}
}

func TestSystemLinkers(t *testing.T) {
	testenv.EachTarget(t, func(t *testing.T, arch string) {
		gcc := testenv.CrossTool(t, arch, "gcc")
		main := testenv.WriteFile(t, t.TempDir(), "main.c",
			[]byte("int entry(void); extern char *entry_pointer; int main(void) { return entry() + *entry_pointer; }"))
		whole, _ := object.Link(forwarder(arch, "entry", "next"), forwarder(arch, "next", "atoi"))
		ours, dir := testenv.WriteFile(t, t.TempDir(), "a.o", elf.Relocatable(whole)), t.TempDir()
		testenv.Check(t, os.Symlink(testenv.Tool(t, "ld.lld"), dir+"/ld.lld"))
		testenv.Output(t, exec.Command(gcc, "-c", main, "-o", dir+"/main.o"))
		for _, linker := range []string{"bfd", "gold", "lld"} {
			run := func(args ...string) {
				if out := testenv.Output(t, exec.Command(gcc, append(args, "-B"+dir, "-fuse-ld="+linker)...)); out != "" {
					t.Errorf("%s: %s", linker, out)
				}
			}
			run(dir+"/main.o", ours, "-o", dir+"/program")
			wantStatus(t, arch, dir+"/program", 42+'4')
			run("-shared", ours, "-o", dir+"/lib.so")
			run(dir+"/main.o", dir+"/lib.so", "-o", dir+"/program")
			wantStatus(t, arch, dir+"/program", 42+'4')
		}
	})
}

func TestReadReturnsWhatWasWritten(t *testing.T) {
	testenv.EachTarget(t, func(t *testing.T, arch string) {
		o := forwarder(arch, "entry", "atoi")
		file := elf.Relocatable(o)
		got, err := elf.Read(file, amd64.Linux, arm64.Linux)
		testenv.Check(t, err)
		samePlatform := cmp.Comparer(func(a, b *object.Platform) bool { return a == b })
		if diff := cmp.Diff(o, got, cmpopts.EquateEmpty(), samePlatform); diff != "" {
			t.Error(diff)
		}
		if !bytes.Equal(file, elf.Relocatable(got)) {
			t.Error("writing it again gives other bytes")
		}
	})
}

func TestReadRefusesOtherFiles(t *testing.T) {
	const version, checksum, description = 72, 76, 80
	file := elf.Relocatable(forwarder("amd64", "entry", "atoi"))
	for i := range file {
		changed := bytes.Clone(file)
		changed[i] ^= 4
		_, err := elf.Read(changed, amd64.Linux, arm64.Linux)
		if _, errShort := elf.Read(file[:i], amd64.Linux, arm64.Linux); err == nil || errShort == nil {
			t.Fatalf("accepted a file changed or cut at %d", i)
		}
		if i == version && !strings.Contains(err.Error(), "incompatible cmmc") {
			t.Errorf("another version: %v", err)
		}
	}

	// Even with a right checksum, what Read accepts must be safe to lay out.
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		changed := bytes.Clone(file)
		changed[description+random.IntN(200)] = byte(random.Uint32())
		binary.LittleEndian.PutUint32(changed[checksum:],
			crc32.ChecksumIEEE(append(changed[:checksum:checksum], changed[description:]...)))
		if o, err := elf.Read(changed, amd64.Linux, arm64.Linux); err == nil {
			elf.DebugFile(object.NewImage(o, 4096), 0)
		}
	}
}

func BenchmarkWrite(b *testing.B) {
	o := forwarder("amd64", "entry", "atoi")
	o.Debug = false
	code := &o.Sections[object.Text]
	code.Bytes = append(code.Bytes, make([]byte, 1<<20)...)
	for offset := int64(16); offset < 1<<20-2048; offset += 2048 {
		o.Symbols = append(o.Symbols, object.Symbol{
			Name: "procedure", Section: object.Text, Local: true, Offset: offset, Size: 2048,
		})
		p := object.Proc{Symbol: object.SymbolID(len(o.Symbols) - 1)}
		for at := int64(0); at < 2048; at += 32 {
			p.Rows = append(p.Rows, object.Row{Offset: uint32(at), Line: int32((offset + at) / 32)})
			if at%256 == 0 {
				code.Relocs = append(code.Relocs, object.Reloc{Offset: offset + at, Symbol: pointer, Kind: object.PC32})
			}
		}
		o.Procs = append(o.Procs, p)
	}
	b.Run("object", func(b *testing.B) {
		for b.Loop() {
			elf.Relocatable(o)
		}
	})
	for name, o := range map[string]*object.Object{"executable": o, "tiny": forwarder("amd64", "entry", "atoi")} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := elf.Executable([]*object.Object{o}, elf.ExecutableOptions{Entry: "entry"}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
