package lower

import (
	"slices"

	"github.com/cmmc/cmmc/internal/frame"
	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/lower/code"
	"github.com/cmmc/cmmc/lower/internal/view"
	"github.com/cmmc/cmmc/lower/ssa"
)

// lineTable is the scratch space for a procedure's rows.
type lineTable struct {
	rows      []object.Row
	cStack    []object.CStackRow
	files     []string
	fileIndex map[string]int32
	numbers   []int32 // by inlined call, from 1: its number in the object
}

func (t *lineTable) locate(sources *ir.Sources, pos ir.Pos) (file, line int32) {
	at := sources.Position(pos)
	if n := len(t.files); n > 0 && t.files[n-1] == at.File {
		return int32(n - 1), int32(at.Line)
	}
	file, ok := t.fileIndex[at.File]
	if !ok {
		file = int32(len(t.files))
		t.files, t.fileIndex[at.File] = append(t.files, at.File), file
	}
	return file, int32(at.Line)
}

// describe says where the instructions of the procedure just emitted come from.
func (w *worker) describe(c *compiled) {
	t, sources := &w.lines, w.job.module.Sources
	if t.fileIndex == nil {
		t.fileIndex = map[string]int32{}
	}
	clear(t.fileIndex)
	t.rows, t.files = t.rows[:0], t.files[:0]
	var row, previous object.Row
	located := int32(ssa.NoStmt - 1)
	if w.job.Whole && w.job.Optimize && !w.job.Debug && !w.job.Profile {
		skipHarmless(w.code.Marks)
	}
	canBeLeft := w.proc.MayCatch() && w.emitter.CanBeAbandoned()
	for _, mark := range w.code.Marks {
		if mark.Stmt != located {
			located, row.Inlined = mark.Stmt, 0
			row.File, row.Line = t.locate(sources, w.posOf(located))
			row.Catchable = canBeLeft && !w.ssa.IsInTry(located)
			if located != ssa.NoStmt {
				row.Inlined = w.proc.Stmts[located].Inlined
			}
		}
		row.Frame, row.Trap = mark.Frame, mark.Trap
		if row == previous && len(t.rows) > 0 {
			continue
		}
		previous = row
		offset := uint32(max(int(mark.Offset)-c.entry, 0))
		if n := len(t.rows); n > 0 && t.rows[n-1].Offset == offset {
			t.rows = t.rows[:n-1]
		}
		if int(mark.Offset) < len(c.bytes) {
			t.rows = append(t.rows, row)
			t.rows[len(t.rows)-1].Offset = offset
		}
	}
	// Whatever a procedure does to Sp later, its caller is known on entry. Without that, a debugger
	// cannot step over a call of it.
	if w.ssa.Frame.MovesSp && w.proc.Style == ir.HighLevel && w.proc.Info == nil &&
		(len(t.rows) == 1 || len(t.rows) > 1 && t.rows[1].Offset > 1) {
		t.rows = slices.Insert(t.rows, 0, t.rows[0])
		t.rows[0].Frame, t.rows[1].Offset = w.ssa.Frame.ReturnAddress, 1
	}
	c.proc = object.Proc{Symbol: w.proc.Symbol, Rows: slices.Clone(t.rows), Stack: w.emitter.Stack()}
	c.proc.Pushed = frame.PushedSize(w.proc)
	w.describeInlined(&c.proc)
	if w.job.Debug {
		view.Describe(&c.proc, &view.Code{Func: &w.mach, Emitter: &w.emitter, Marks: w.code.Marks, Entry: int32(c.entry), End: int32(len(c.bytes))})
		for i := range c.proc.Blocks {
			c.proc.Blocks[i].Inlined = t.numbers[c.proc.Blocks[i].Inlined]
		}
	}
	c.cFrame = w.cFrame(c)
	c.files = slices.Clone(t.files)
}

// describeInlined lists only the inlined calls that some row lies in, and renumbers the rows to suit.
func (w *worker) describeInlined(p *object.Proc) {
	t, calls := &w.lines, w.proc.Inlined
	t.numbers = grow.Cleared(t.numbers, len(calls)+1)
	for _, row := range p.Rows {
		for call := row.Inlined; call != 0 && t.numbers[call] == 0; call = calls[call-1].Parent {
			t.numbers[call] = call
		}
	}
	for i, call := range calls {
		if t.numbers[i+1] != 0 {
			file, line := t.locate(w.job.module.Sources, call.Pos)
			p.Inlined = append(p.Inlined, object.InlinedCall{Callee: call.Callee, File: file, Line: line, Parent: t.numbers[call.Parent]})
			t.numbers[i+1] = int32(len(p.Inlined))
		}
	}
	for i := range p.Rows {
		p.Rows[i].Inlined = t.numbers[p.Rows[i].Inlined]
	}
}

// skipHarmless gives the code that can neither fault nor branch the statement of the code after it, so
// that it needs no row of its own. Only a signal from outside can stop the program there, and its report
// is then what it would have been a few instructions later.
func skipHarmless(marks []code.Mark) {
	for i := len(marks) - 2; i >= 0; i-- {
		if marks[i].Harmless {
			marks[i].Stmt = marks[i+1].Stmt
		}
	}
}
