package asmtest

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/cmmc/cmmc/internal/testing/testenv"
	"github.com/cmmc/cmmc/lower/code"
	"github.com/cmmc/cmmc/lower/mach"
)

var (
	goInstruction = regexp.MustCompile(`(?m)^\t0x\w+ (\d+) \(.*:(\d+)\)\t(\w+)`)
	goBytes       = regexp.MustCompile(`(?m)^\t0x\w+((?: [0-9a-f]{2})+)  `)
)

// CheckGo fails the test unless Go's assembler makes each of the buffer's instructions of its line in Go's syntax. It
// leaves out those for which mayDiffer holds, since that assembler has its own way to do the same.
func CheckGo(t testing.TB, arch string, buf *code.Buffer, syntax *mach.GoSyntax, mayDiffer func(line string) bool) {
	t.Helper()
	lines, encodings := []string{"TEXT f(SB), 516, $0"}, [][]byte{nil} // NOSPLIT and NOFRAME
	items := append(buf.Items(), code.Item{At: int32(len(buf.Bytes))})
	for i := range items[1:] {
		if item := &items[i]; item.Kind == code.ItemInstruction {
			encoding := buf.Bytes[item.At:items[i+1].At]
			lines, encodings = append(lines, string(syntax.AppendItem(nil, item, encoding, nil))), append(encodings, encoding)
		}
	}
	dir := t.TempDir()
	source := testenv.WriteFile(t, dir, "f.s", strings.Join(lines, "\n")+"\nRET\n")
	as := exec.CommandContext(t.Context(), testenv.Tool(t, "go"), "tool", "asm", "-S", "-p", "p", "-o", filepath.Join(dir, "f.o"), source)
	as.Env = append(os.Environ(), "GOARCH="+arch)
	var problems strings.Builder
	as.Stderr = &problems
	out, err := as.Output()
	listing := string(out)
	if err != nil {
		t.Fatalf("%v\n%s%.2000s", err, &problems, listing)
	}

	var text []byte
	for _, row := range goBytes.FindAllStringSubmatch(listing, -1) {
		decoded, err := hex.DecodeString(strings.ReplaceAll(row[1], " ", ""))
		testenv.Check(t, err)
		text = append(text, decoded...)
	}
	var wrong []string
	checked := 0
	for _, row := range goInstruction.FindAllStringSubmatch(listing, -1) {
		offset, _ := strconv.Atoi(row[1])
		number, _ := strconv.Atoi(row[2])
		if i := number - 1; i > 0 && i < len(lines) && row[3] != "PCDATA" && !mayDiffer(lines[i]) {
			checked++
			if !bytes.HasPrefix(text[offset:], encodings[i]) {
				wrong = append(wrong, fmt.Sprintf("%s: Go's is %x, and ours %x", lines[i], text[offset:][:len(encodings[i])], encodings[i]))
			}
		}
	}
	if len(wrong) > 0 || checked < len(lines)/2 {
		t.Errorf("of %d instructions, %d were compared and %d differ:\n%s", len(lines), checked, len(wrong), strings.Join(wrong, "\n"))
	}
}
