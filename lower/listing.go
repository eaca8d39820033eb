package lower

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/object/elf"
	"github.com/cmmc/cmmc/lower/code"
	"github.com/cmmc/cmmc/lower/gas"
)

// procLister writes a procedure's code, with each source line as a comment where it starts.
type procLister struct {
	w     *worker
	text  []byte
	shown ir.Position
}

func (w *worker) list(entry code.Label) []byte {
	symbol := &w.job.symbols[w.proc.Symbol]
	l := procLister{w: w, text: make([]byte, 0, 12*len(w.code.Bytes))}
	l.text = gas.AppendDeclaration(append(l.text, '\n'), symbol)
	if w.code.Align > w.job.target.ProcAlign {
		l.text = gas.AppendAlignment(l.text, uint64(w.code.Align))
	}
	procedure := &gas.Procedure{
		Names: gas.Names{Symbols: w.job.symbols, Proc: w.index},
		Items: w.buffer.Items(), Target: w.emitter.Backend, Symbol: w.proc.Symbol, Entry: entry, CFrame: w.cFrameLister(),
	}
	stmt := int32(math.MinInt32)
	for line := range procedure.Lines {
		if line.Kind == gas.Instruction && line.Stmt != stmt {
			stmt = line.Stmt
			l.showSource(w.posOf(stmt))
		}
		l.text = line.Append(l.text)
	}
	for i, label := range w.emitter.Addressed() {
		l.text = procedure.AppendSymbol(append(l.text, "\t.set "...), w.proc.Addressed[i].Symbol, 0)
		l.text = append(procedure.AppendLabel(append(l.text, ", "...), label), '\n')
	}
	w.traceListing(procedure)
	return fmt.Appendf(l.text, "\t.size %s, .-%[1]s\n", gas.Quote(symbol.Name))
}

func (l *procLister) showSource(pos ir.Pos) {
	const longest = 160
	sources := l.w.job.module.Sources
	at := sources.Position(pos)
	at.Column = 0
	if at == l.shown || at.Line == 0 {
		return
	}
	l.text = append(append(append(l.text, '\t'), l.w.job.target.Comment...), ' ')
	if at.File != l.shown.File {
		l.text = append(append(l.text, printable(at.File)...), ':')
	} else {
		l.text = append(l.text, "line "...)
	}
	line := strings.TrimSpace(sources.LineText(pos))
	l.text = append(strconv.AppendInt(l.text, int64(at.Line), 10), ": "...)
	l.text, l.shown = append(append(l.text, printable(line[:min(len(line), longest)])...), '\n'), at
}

// printable keeps a user's text within one line of a comment.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

func (j *job) list() []byte {
	names := gas.Names{Symbols: j.symbols}
	prologue := names.AppendAliases([]byte(j.target.ListingPrologue))
	prologue = j.entryFrames().AppendMacro(prologue)
	parts := [][]byte{append(prologue, "\t.text\n"...)}
	for i := range j.procs {
		parts = append(parts, j.procs[i].bytes)
	}
	var text []byte
	for id := range j.module.Symbols {
		if variable := j.module.Symbols[id].Locates; variable != 0 {
			text = gas.AppendAlignment(gas.AppendDeclaration(append(text, '\n'), &j.symbols[id]), 16)
			text = fmt.Appendf(text, "%s:\n", gas.Quote(j.symbols[id].Name))
			text = fmt.Appendf(text, j.target.Platform.Arch.Locator.Listing, names.AppendSymbol(nil, variable, 0))
		}
	}
	for _, data := range j.data {
		text = names.AppendData(text, data)
	}
	return slices.Concat(append(parts, text, elf.ListExtraSections(j.emptyObject()))...)
}
