// Package asmtest checks cmmc's encodings against the GNU assembler's.
package asmtest

import (
	"debug/elf"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/cmmc/cmmc/internal/testing/testenv"
	"github.com/cmmc/cmmc/lower/code"
	"github.com/cmmc/cmmc/lower/gas"
)

// padding is the byte with which Assemble aligns code, where cmmc has instructions that do nothing.
const padding = 0xcc

var (
	alignment   = regexp.MustCompile(`(?m)^(\t\.p2align \d+)(?:,(,\d+))?$`)
	dataSection = regexp.MustCompile(`(?m)^\t\.(data|bss|section)\b`)
	symbolJump  = regexp.MustCompile(`(?m)^\tjmp ([^*.]|\.[^L])`)
)

// Assemble returns the path of the object that GNU as makes of a listing. It asks for the same
// layout as cmmc's, which never shortens a jump to a symbol.
func Assemble(t testing.TB, arch, listing string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "gnu.o")
	end := dataSection.FindStringIndex(listing + "\t.data\n")[0]
	listing = alignment.ReplaceAllString(listing[:end], fmt.Sprintf("$1,%d$2", padding)) + listing[end:]
	as := exec.CommandContext(t.Context(), testenv.CrossTool(t, arch, "as"), "--fatal-warnings", "-o", path)
	if arch == "amd64" {
		listing = symbolJump.ReplaceAllString(listing, "\t{disp32} jmp $1")
		as.Args = append(as.Args, "-mrelax-relocations=no")
	}
	as.Stdin = strings.NewReader(listing)
	testenv.Output(t, as)
	return path
}

// Text returns the code in an ELF file.
func Text(t testing.TB, path string) []byte {
	t.Helper()
	file, err := elf.Open(path)
	testenv.Check(t, err)
	defer file.Close()
	text, err := file.Section(".text").Data()
	testenv.Check(t, err)
	return text
}

// Same fails the test unless the code is the same, but for its padding.
func Same(t testing.TB, arch string, ours, gnu []byte) {
	t.Helper()
	for i := range min(len(ours), len(gnu)) {
		if ours[i] != gnu[i] && gnu[i] != padding {
			t.Fatalf("the code differs at %#x\nours:%s\nGNU's:%s", i, disassemble(t, arch, ours, i), disassemble(t, arch, gnu, i))
		}
	}
	if len(ours) != len(gnu) {
		t.Fatalf("the code has %d bytes, and GNU's has %d", len(ours), len(gnu))
	}
}

func disassemble(t testing.TB, arch string, text []byte, around int) string {
	path := testenv.WriteFile(t, t.TempDir(), "text", text)
	machine := map[string]string{"amd64": "i386:x86-64", "arm64": "aarch64"}[arch]
	_, listing, _ := strings.Cut(testenv.Output(t, exec.CommandContext(t.Context(), testenv.CrossTool(t, arch, "objdump"),
		"-D", "-b", "binary", "-m", machine, fmt.Sprint("--start-address=", max(0, around&^3-24)),
		fmt.Sprint("--stop-address=", around&^3+16), path)), ">:")
	return listing
}

// NewBuffer returns an empty buffer that keeps a listing.
func NewBuffer() *code.Buffer {
	buf := &code.Buffer{Recording: true}
	buf.Reset()
	return buf
}

// Target lays out and prints refs.
type Target interface {
	code.Resolver
	gas.RefPrinter
}

// Check fails the test unless GNU as makes the buffer's code of its listing.
func Check(t testing.TB, arch string, buf *code.Buffer, target Target, prologue string) {
	t.Helper()
	var finished code.Code
	buf.Finish(target, &finished)
	listing, procedure := []byte(prologue), gas.Procedure{Items: buf.Items(), Target: target}
	for line := range procedure.Lines {
		listing = line.Append(listing)
	}
	Same(t, arch, finished.Bytes, Text(t, Assemble(t, arch, string(listing))))
}

// Refused fails the test unless encode panics.
func Refused(t testing.TB, what string, encode func()) {
	t.Helper()
	defer func() {
		if recover() == nil {
			t.Errorf("%s was encoded", what)
		}
	}()
	encode()
}

// Limits lists the numbers, up to about 2^bits and with both signs, that lie on either side of the
// end of some instruction's field.
func Limits(bits int) (limits []int64) {
	for _, n := range [...]int{0, 3, 7, 8, 9, 12, 13, 14, 15, 16, 24, 30, 31, 32, 48, 63} {
		for _, step := range [...]int64{-8, -1, 0, 1} {
			if n < bits {
				limits = append(limits, 1<<n+step, -(1<<n + step))
			}
		}
	}
	return limits
}
