package lower

import (
	"cmp"
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/inline"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Remark is cmmc.Remark, which describes it.
type Remark struct {
	Position  ir.Position
	Procedure string
	InlinedAt []ir.Position
	Topic     string
	Done      bool
	Text      string
}

const profileTopic = "profiled"

func (w *worker) beginRemarks() {
	w.ssa.Remarks = nil
	if w.job.Remark != nil || w.job.Trace != nil {
		w.ssa.Remarks = new(ssa.Remarks)
	}
	if m := w.proc.Measured; m != nil && m.Unknown != "" && w.job.Optimize {
		w.ssa.Remarks.Missed(ssa.NoStmt, profileTopic, m.Unknown)
	}
}

// locateRemarks gives those of the procedure just compiled, in the order of its source.
func (w *worker) locateRemarks() (remarks []Remark) {
	sources := w.job.module.Sources
	for _, r := range w.ssa.Remarks.Summary() {
		remark := Remark{
			Position: sources.Position(w.posOf(r.Stmt)), Procedure: w.job.symbols[w.proc.Symbol].Name,
			Topic: r.Topic, Done: r.Done, Text: r.Text,
		}
		if r.Stmt != ssa.NoStmt {
			for call := w.proc.Stmts[r.Stmt].Inlined; call != 0; call = w.proc.Inlined[call-1].Parent {
				remark.InlinedAt = append(remark.InlinedAt, sources.Position(w.proc.Inlined[call-1].Pos))
			}
		}
		remarks = append(remarks, remark)
	}
	slices.SortStableFunc(remarks, func(a, b Remark) int {
		return slices.CompareFunc(a.path(), b.path(), func(p, q ir.Position) int {
			return cmp.Or(cmp.Compare(p.Line, q.Line), cmp.Compare(p.Column, q.Column))
		})
	})
	return remarks
}

// path leads from the procedure's own source, through the inlined calls, to the remark.
func (r *Remark) path() []ir.Position {
	path := append([]ir.Position{r.Position}, r.InlinedAt...)
	slices.Reverse(path)
	return path
}

// reportRemarks goes in the order of the module. Of a procedure that is not kept, it gives only what was
// inlined there and whether it lacks a profile, and only if the procedure has been inlined in turn into one that is.
func (j *job) reportRemarks(kept []bool) {
	if j.Remark == nil {
		return
	}
	isInlined := make([]bool, len(kept))
	for _, body := range j.bodies {
		if body != nil && kept[body.Proc.Symbol] {
			for _, call := range body.Proc.Inlined {
				isInlined[call.Callee] = true
			}
		}
	}
	for i, p := range j.module.Procs {
		for _, remark := range j.procs[i].remarks {
			outlives := remark.Done && remark.Topic == inline.Topic || remark.Topic == profileTopic
			if kept[p.Symbol] || isInlined[p.Symbol] && outlives {
				j.Remark(remark)
			}
		}
	}
}
