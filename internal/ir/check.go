package ir

import (
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cmmc/cmmc/internal/grow"
)

// The limits that [Check] enforces.
const (
	maxFrameSize = 16 << 20 // bytes of one procedure's locals, pushes and reserves
	MaxDataSize  = 1 << 30  // bytes of a module's data
	MaxAlignment = 4096     // of an ItemAlign
	MaxExprSize  = 250_000  // operands and operators in one expression
)

// statementsPerWorker is the least work that is worth a goroutine.
const statementsPerWorker = 4096

// Check reports the mistakes in m as [Diagnostics], and completes m for the stages that follow.
//
// The operands of an expression must precede it in [Proc.Exprs]. When Check succeeds:
//   - every expression has a type and every literal is Typed;
//   - an operation never gives a GCPtr, except Select of two;
//   - Zx and Sx widen, and Lobits does not;
//   - a call of C's exit or abort is marked NeverReturns;
//   - the last statement of a procedure does not let control pass.
//
// Checking a module again changes nothing.
func Check(m *Module) error {
	top := checker{m: m}
	facts := make([]procFacts, len(m.Procs))
	top.validateModule()
	if !top.malformed {
		top.checkData()
		checkProcs(m, facts)
		if !top.malformed && !slices.ContainsFunc(facts, func(f procFacts) bool { return f.malformed }) {
			top.checkResults(facts)
		}
	}
	report := Reporter{Sources: m.Sources}
	for i := range facts {
		facts[i].reportTo(&report)
	}
	top.reportTo(&report)
	if report.Err() == nil {
		checkMovedObjects(m, &report)
		checkStacks(m, &report)
		checkViews(m, &report)
		checkThreadCode(m, &report)
		checkHandles(m, &report)
	}
	return report.Err()
}

func checkProcs(m *Module, facts []procFacts) {
	statements := 0
	for _, p := range m.Procs {
		statements += len(p.Stmts)
	}
	var next atomic.Int64
	work := func() {
		c := checker{m: m}
		for i := next.Add(1) - 1; int(i) < len(facts); i = next.Add(1) - 1 {
			c.p, c.procFacts = m.Procs[i], procFacts{}
			c.checkProc()
			facts[i] = c.procFacts
		}
	}
	var helpers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), len(facts), statements/statementsPerWorker) - 1 {
		helpers.Go(work)
	}
	work()
	helpers.Wait()
}

// checker checks one procedure at a time. Its slices are scratch space that procedures share.
type checker struct {
	m *Module
	p *Proc
	procFacts

	sizes      []int32 // of each expression's tree
	assigned   []bool  // by local
	firstRead  []ExprID
	seesStack  bool // the procedure names Sp, so that its returns may go anywhere
	hasVectors bool
	flow       flowScratch
}

// procFacts is what checking a procedure alone finds out.
type procFacts struct {
	problems  []problem
	malformed bool
	exits     []int32 // the returns and jumps that lead back to the caller
	demands   []demand
}

type problem struct {
	pos, notePos Pos
	text, note   string
}

func (f *procFacts) reportTo(r *Reporter) {
	for _, p := range f.problems {
		r.Errorf(p.pos, "%s", p.text)
		if p.notePos != 0 {
			r.Notef(p.notePos, "%s", p.note)
		}
	}
}

func (c *checker) errorf(pos Pos, format string, args ...any) *problem {
	if len(c.problems) >= MaxErrors {
		return new(problem)
	}
	c.problems = append(c.problems, problem{pos: pos, text: fmt.Sprintf(format, args...)})
	return &c.problems[len(c.problems)-1]
}

func (p *problem) notef(pos Pos, format string, args ...any) {
	p.notePos, p.note = pos, fmt.Sprintf(format, args...)
}

func (c *checker) checkProc() {
	p := c.p
	c.sizes = grow.Cleared(c.sizes, len(p.Exprs))
	c.assigned = grow.Cleared(c.assigned, len(p.Locals))
	c.firstRead = grow.Cleared(c.firstRead, len(p.Locals))
	c.seesStack, p.ReadsRegisters = false, false
	c.hasVectors = slices.ContainsFunc(p.Locals, func(l Local) bool { return l.Type.IsVector() })
	if bad := c.checkExprs(); bad != nil {
		c.require(false, bad.Pos, "expression")
	}
	for i := 0; i < len(p.Stmts) && !c.malformed; i++ {
		c.require(c.validStmt(&p.Stmts[i]), p.Stmts[i].Pos, "statement")
	}
	if c.malformed {
		return
	}
	if p.Hints.Has(Inline) && p.Hints.Has(NoInline) {
		c.errorf(p.Pos, "a procedure cannot be both inline and noinline")
	}
	if p.Hints.Has(Replaceable) && (p.Style != HighLevel || p.Export != nil || len(p.Fields) != 0 || c.m.Symbols[p.Symbol].Static) {
		c.errorf(p.Pos, "a replaceable procedure must have a list of parameters, and be neither static, a frame nor a C function")
	}
	if p.Hints.Has(Multiversion) && (p.Style != HighLevel || p.Info != nil || len(p.Addressed) != 0 || p.Hints.Has(Replaceable)) {
		c.errorf(p.Pos, "a multiversion procedure must have a list of parameters, and cannot be replaceable, have an info table or take the address of a label")
	}
	if c.hasVectors {
		c.checkVectorsReceived()
	}
	for i := range p.Stmts {
		c.checkStmt(&p.Stmts[i])
	}
	c.checkAssigned()
	c.checkFlow()
}

// checkExprs types the expressions, records what they read, and bounds their sizes. It stops at one
// that is not well formed, and returns it.
func (c *checker) checkExprs() *Expr {
	exprs, locals, sizes := c.p.Exprs, c.p.Locals, c.sizes
	for id := ExprID(1); int(id) < len(exprs); id++ {
		e := &exprs[id]
		sizes[id] = 1
		switch e.Kind {
		case ExprLocal:
			if e.Literal != Typed || !within(e.Local(), locals) {
				return e
			}
			e.Type = locals[e.Local()].Type
			if first := &c.firstRead[e.Local()]; *first == 0 {
				*first = id
			}
		case ExprOp, ExprLoad:
			if !validOperation(e, id) {
				return e
			}
			sizes[id] += sizes[e.Args[0]] + sizes[e.Args[1]] + sizes[e.Args[2]]
			if sizes[id] > MaxExprSize {
				c.errorf(e.Pos, "expression has more than %d operands and operators", MaxExprSize)
				c.malformed = true
				return e
			}
			c.typeOperation(e)
		case ExprConst:
			if !validConst(e) {
				return e
			}
			if e.Literal == Typed {
				c.checkFit(e)
			}
		default:
			if !c.validGlobal(e) {
				return e
			}
			if e.Kind == ExprReg {
				c.p.ReadsRegisters, c.seesStack = true, c.seesStack || e.Reg() == Sp
			}
		}
	}
	return nil
}

func (c *checker) checkAssigned() {
	p := c.p
	for _, list := range [][]LocalID{p.Params, p.Fields} {
		for _, id := range list {
			c.assigned[id] = true
		}
	}
	for id, read := range c.firstRead {
		if local := &p.Locals[id]; read != 0 && !c.assigned[id] {
			c.errorf(p.Exprs[read].Pos, "%s is read but never assigned", local.describe()).
				notef(local.Pos, "declared here")
		}
	}
}

func (c *checker) name(p *Proc) string { return c.m.Symbols[p.Symbol].Name }

func (l *Local) describe() string {
	if l.Name == "" {
		return "a variable"
	}
	return "'" + l.Name + "'"
}
