package interp

import (
	"cmp"
	"slices"

	"github.com/cmmc/cmmc/internal/frame"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/object"
)

// routine is a procedure with its frames laid out. Places on the stack are counted in words from Sp.
type routine struct {
	*ir.Proc
	*module
	labels   []int       // the statement that places each label
	switches [][]ir.Case // each sorted by value
	sites    []site      // one for each statement

	incoming     int             // the words of arguments and fields that precede the return address
	lowest       int             // no frame or outgoing argument lies below this
	checkHandler object.SymbolID // where a failed check on entry goes; 0 if there is no check
	// doubtful are the locals that some path reads before it assigns them. Only their state needs
	// to be recorded on entry and kept across calls.
	doubtful  []ir.LocalID
	jumpRoots []jumpRoot
}

// site describes the stack while a statement runs. A call's frame lies below floor: its return
// address, the saved locals, and a word for each doubtful one that says if it has been assigned.
type site struct {
	top       int    // where a return finds its address: the innermost pushed frame, or the caller's
	floor     int    // the lowest word in use
	flags     uint32 // of a call's frame table
	inReserve bool

	saved, doubtful []ir.LocalID
	returnPoint     uint64 // from the start of the code
}

// returnSlot is where a call keeps its return address.
func (s *site) returnSlot() int { return s.floor - len(s.saved) - len(s.doubtful) - 1 }

func newRoutine(m *module, p *ir.Proc) *routine {
	r := &routine{Proc: p, module: m, labels: make([]int, len(p.Labels)), sites: make([]site, len(p.Stmts))}
	if p.Style != ir.CEntry {
		r.incoming = ir.CmmPlacement.StackWordsOfLocals(p, p.Params) + len(p.Fields)
	}
	for _, table := range p.Switches {
		r.switches = append(r.switches, slices.SortedFunc(slices.Values(table.Cases), func(a, b ir.Case) int {
			return cmp.Compare(a.Value, b.Value)
		}))
	}
	r.placeScopes()
	r.findLiveLocals()
	r.placeJumpRoots()
	return r
}

func (r *routine) name() string { return cmp.Or(r.Display, r.Symbols[r.Symbol].Name) }

// labelAt follows an address. The addressed labels stand for a row of words.
func (r *routine) labelAt(address uint64) ir.LabelID {
	offset := address - r.addresses[r.Addressed[0].Symbol]
	if offset%ir.WordSize != 0 || offset/ir.WordSize >= uint64(len(r.Addressed)) {
		panic(otherFault("goto to an address that is no label of this procedure"))
	}
	return r.Addressed[offset/ir.WordSize].Label
}

func (r *routine) placeScopes() {
	scopes := []site{{top: r.incoming}}
	if r.FixedFrame {
		scopes[0].flags = frame.Pinned
	}
	for i := range r.Stmts {
		s, scope := &r.Stmts[i], scopes[len(scopes)-1]
		switch s.Kind {
		case ir.StmtLabel:
			r.labels[s.Label()] = i
		case ir.StmtPush:
			if scope.inReserve {
				scope.top = scope.floor
			}
			scope.flags = frame.Pinned
			scope.top -= len(r.Calls[s.Index].Frame)
			scope.floor = min(scope.floor, scope.top)
			scopes = append(scopes, scope)
		case ir.StmtReserve:
			scope.floor -= int(r.Exprs[s.X].Bits())
			scope.inReserve = true
			if scope.flags == 0 && r.HasChecks() {
				scope.flags = frame.Copyable
			}
			scope.flags |= frame.Pinned
			scopes = append(scopes, scope)
		case ir.StmtEnd:
			scopes = scopes[:len(scopes)-1]
		}
		if s.InTry && s.Kind == ir.StmtCall {
			scope.flags |= frame.CatchFlags(ir.CmmPlacement.StackWordsOfLocals(r.Proc, r.Calls[s.Index].Results))
		}
		r.sites[i] = scope
	}
}

// outgoing bounds the words that a statement writes below its floor.
func (r *routine) outgoing(i int) int {
	s, at := &r.Stmts[i], &r.sites[i]
	if !s.HasCall() || s.Kind == ir.StmtCCall || s.Kind == ir.StmtPrim {
		return 0
	}
	c := &r.Calls[s.Index]
	words := len(c.Frame) + max(ir.CmmPlacement.StackWordsOfExprs(r.Proc, c.Args), ir.CmmPlacement.StackWordsOfLocals(r.Proc, c.Results))
	if s.Kind == ir.StmtCall {
		words += at.floor - at.returnSlot()
	}
	return words
}

// findLiveLocals walks back from the reads of each local to its assignments, and has every call on
// the way save it.
func (r *routine) findLiveLocals() {
	reads, before := r.reads(), r.predecessors()
	liveIn, liveOut := make([]int, len(r.Stmts)), make([]int, len(r.Stmts)) // the last local, plus one
	var calls []int
	for index, work := range reads {
		local, mark := ir.LocalID(index), index+1
		calls = calls[:0]
		for len(work) > 0 {
			i := work[len(work)-1]
			work = work[:len(work)-1]
			if liveIn[i] == mark {
				continue
			}
			liveIn[i] = mark
			for _, previous := range before[i] {
				if liveOut[previous] == mark || r.assigns(&r.Stmts[previous], local) {
					continue
				}
				liveOut[previous] = mark
				work = append(work, previous)
				if s := &r.Stmts[previous]; s.Kind == ir.StmtCall || s.Kind == ir.StmtCCall && r.Calls[s.Index].ReturnsTwice {
					calls = append(calls, previous)
				}
			}
		}
		doubtful := liveIn[0] == mark && !slices.Contains(r.Params, local) && !slices.Contains(r.Fields, local)
		if doubtful {
			r.doubtful = append(r.doubtful, local)
		}
		for _, i := range calls {
			s := &r.sites[i]
			s.saved = append(s.saved, local)
			if doubtful {
				s.doubtful = append(s.doubtful, local)
			}
		}
	}
}

func (r *routine) assigns(s *ir.Stmt, local ir.LocalID) bool {
	if s.HasCall() {
		return slices.Contains(r.Calls[s.Index].Results, local)
	}
	return (s.Kind == ir.StmtAssign || s.Kind == ir.StmtReserve) && s.Local() == local
}

// reads lists, for each local, the statements that read it.
func (r *routine) reads() [][]int {
	reads := make([][]int, len(r.Locals))
	for i := range r.Stmts {
		r.eachLeaf(&r.Stmts[i], func(e *ir.Expr) {
			if e.Kind == ir.ExprLocal {
				reads[e.Local()] = append(reads[e.Local()], i)
			}
		})
	}
	return reads
}

// eachLeaf visits the expressions without operands that s evaluates.
func (r *routine) eachLeaf(s *ir.Stmt, visit func(*ir.Expr)) {
	r.eachLeafOf(visit, s.X, s.Y)
	if s.HasCall() {
		call := &r.Calls[s.Index]
		r.eachLeafOf(visit, call.Target, call.Word)
		r.eachLeafOf(visit, call.Args...)
		r.eachLeafOf(visit, call.Frame...)
	}
}

func (r *routine) eachLeafOf(visit func(*ir.Expr), roots ...ir.ExprID) {
	for _, id := range roots {
		if id == 0 {
			continue
		}
		if e := &r.Exprs[id]; len(e.Operands()) > 0 {
			r.eachLeafOf(visit, e.Operands()...)
		} else {
			visit(e)
		}
	}
}

func (r *routine) predecessors() [][]int {
	before := make([][]int, len(r.Stmts)+1)
	for i := range r.Stmts {
		switch s := &r.Stmts[i]; s.Kind {
		case ir.StmtGoto, ir.StmtIf, ir.StmtSwitch:
			r.EachTarget(s, func(label ir.LabelID) { before[r.labels[label]] = append(before[r.labels[label]], i) })
		case ir.StmtJump, ir.StmtRawJump, ir.StmtReturn:
		default:
			before[i+1] = append(before[i+1], i)
		}
	}
	return before
}

// framePointers says which words of a call's frame, after its return address, are gcptrs.
func (r *routine) framePointers(s *site) []bool {
	pointers := make([]bool, s.top-s.returnSlot()-1)
	for i, id := range s.saved {
		pointers[i] = r.Locals[id].Type == ir.GCPtr
	}
	for _, root := range r.jumpRoots {
		pointers[root.word-s.returnSlot()-1] = true
	}
	return pointers
}
