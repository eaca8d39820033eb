package ssa

import (
	"fmt"
	"slices"
)

// Remark tells the user what a pass did at a statement, or why it did not.
type Remark struct {
	Stmt  int32
	Topic string // what is done, in one word: "inlined", "vectorised"
	Done  bool
	Text  string
}

// Remarks collects those of one procedure. It is nil unless the user has asked for them, and its methods
// then do nothing. Test for nil before computing an argument that takes time or memory.
type Remarks struct{ list []Remark }

// Done records that something was done. The text is a whole phrase, and a format for the numbers.
func (r *Remarks) Done(stmt int32, topic, text string, numbers ...int) {
	if r != nil {
		r.list = append(r.list, Remark{stmt, topic, true, fillIn(text, numbers)})
	}
}

// Missed records why something was not done. The reason follows "not TOPIC: ".
func (r *Remarks) Missed(stmt int32, topic, reason string, numbers ...int) {
	if r != nil {
		r.list = append(r.list, Remark{stmt, topic, false, "not " + topic + ": " + fillIn(reason, numbers)})
	}
}

func (r *Remarks) clone() *Remarks {
	if r == nil {
		return nil
	}
	return &Remarks{slices.Clone(r.list)}
}

// fillIn leaves a text without numbers alone, so that it may hold a name from the program.
func fillIn(text string, numbers []int) string {
	if len(numbers) == 0 {
		return text
	}
	args := make([]any, len(numbers))
	for i, n := range numbers {
		args[i] = n
	}
	return fmt.Sprintf(text, args...)
}

// Summary returns the remarks without repeats. Passes run more than once and copy code, so a statement
// keeps only the first reason why something was not done, and none if it was done to any copy.
func (r *Remarks) Summary() (summary []Remark) {
	if r == nil {
		return nil
	}
	type subject struct {
		stmt  int32
		topic string
	}
	settled, said := map[subject]bool{}, map[Remark]bool{}
	for _, remark := range r.list {
		if remark.Done {
			settled[subject{remark.Stmt, remark.Topic}] = true
		}
	}
	for _, remark := range r.list {
		about := subject{remark.Stmt, remark.Topic}
		if !said[remark] && (remark.Done || !settled[about]) {
			summary = append(summary, remark)
		}
		said[remark], settled[about] = true, true
	}
	return summary
}

// StmtOfLoop is the statement by which users know a loop: the first test that ends it, or else the first
// of its statements. It stays the same when the loop is rotated or copied.
func (f *Func) StmtOfLoop(l *Loop) int32 {
	const (
		warmExit = iota
		coldExit
		branch
		other
		none
	)
	best, bestRank := int32(NoStmt), none
	consider := func(stmt int32, rank int) {
		if stmt != NoStmt && (rank < bestRank || rank == bestRank && stmt < best) {
			best, bestRank = stmt, rank
		}
	}
	for _, id := range f.Order[l.Start:l.End] {
		b := &f.Blocks[id]
		if b.Loop != f.Blocks[l.Header].Loop {
			continue
		}
		consider(b.Stmt, other)
		for _, succ := range b.Succs {
			switch to := &f.Blocks[succ]; {
			case len(b.Succs) == 1:
			case l.Contains(to) || to.Index < 0:
				consider(b.Stmt, branch)
			case to.Cold:
				consider(b.Stmt, coldExit)
			default:
				consider(b.Stmt, warmExit)
			}
		}
	}
	return best
}
