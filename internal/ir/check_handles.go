package ir

import "slices"

// The runtime of Threads.h ends a program that gives it the wrong kind of object. This file refuses such a mix-up
// sooner, where a procedure has made the object itself.

// handleKind is a kind of the runtime's objects, as a message names it.
type handleKind string

const (
	anMVar     handleKind = "an MVar"
	aChannel   handleKind = "a channel"
	aMutex     handleKind = "a mutex"
	aSelect    handleKind = "a select"
	aCoroutine handleKind = "a coroutine"
	aWeak      handleKind = "a weak reference"
	aFinalizer handleKind = "a finaliser"
	aTrace     handleKind = "a trace"
	anArray    handleKind = "an array"
	aThread    handleKind = "the name of a thread"
	aStable    handleKind = "a stable pointer"
)

// handle describes the result of a procedure of the runtime.
type handle struct {
	kind       handleKind
	holdsWords bool
}

var handleMakers = map[string]handle{
	"mvar_new": {anMVar, false}, "mvar_new_word": {anMVar, true},
	"channel_new": {aChannel, false}, "channel_new_word": {aChannel, true},
	"mutex_new": {kind: aMutex}, "select_new": {kind: aSelect}, "coroutine_new": {kind: aCoroutine},
	"weak_new": {kind: aWeak}, "ephemeron_new": {kind: aWeak}, "finalizer_new": {kind: aFinalizer},
	"exception_trace": {kind: aTrace}, "trace_capture": {kind: aTrace},
	"gc_new_array": {kind: anArray}, "gc_new_bytes": {kind: anArray},
	"thread_fork": {kind: aThread}, "thread_self": {kind: aThread}, "stable_new": {kind: aStable},
}

// handleParam is a parameter that takes one of the runtime's objects.
type handleParam struct {
	index int
	kinds []handleKind
	puts  bool // the next argument goes into the object
}

var handleParams = func() map[string][]handleParam {
	params := map[string][]handleParam{}
	add := func(param handleParam, names ...string) {
		for _, name := range names {
			params[name] = append(params[name], param)
		}
	}
	kinds := func(list ...handleKind) []handleKind { return list }
	add(handleParam{0, kinds(anMVar), false}, "mvar_take", "mvar_try_take", "mvar_take_within")
	add(handleParam{0, kinds(anMVar), true}, "mvar_put", "mvar_try_put", "mvar_put_within")
	add(handleParam{0, kinds(aChannel), false}, "channel_take", "channel_take_within", "channel_close")
	add(handleParam{0, kinds(aChannel), true}, "channel_put", "channel_put_within")
	add(handleParam{1, kinds(aChannel), false}, "signal_notify")
	add(handleParam{0, kinds(aMutex), false}, "mutex_lock", "mutex_lock_within", "mutex_unlock")
	add(handleParam{0, kinds(aSelect), false}, "select_take", "select_put", "select_join", "select_readable",
		"select_writable", "select_after", "select_at", "select_clear", "select_wait", "select_result")
	add(handleParam{2, kinds(anMVar, aChannel), false}, "select_take")
	add(handleParam{2, kinds(anMVar, aChannel), true}, "select_put")
	add(handleParam{0, kinds(aCoroutine), false}, "coroutine_resume", "coroutine_yield")
	add(handleParam{0, kinds(aWeak), false}, "weak_get", "ephemeron_value")
	add(handleParam{0, kinds(aFinalizer), false}, "finalizer_cancel")
	add(handleParam{0, kinds(aTrace), false}, "trace_frame", "trace_print")
	add(handleParam{1, kinds(aTrace), false}, "exception_throw_with_trace")
	add(handleParam{0, kinds(aThread), false}, "thread_join", "thread_join_within", "thread_kill")
	add(handleParam{2, kinds(aThread), false}, "select_join")
	add(handleParam{0, kinds(aStable), false}, "stable_free")
	return params
}()

// handleChecker checks one procedure.
type handleChecker struct {
	report      *Reporter
	flow        moveFlow
	definitions soleDefinitions
	states      []moveState // made when first needed
}

func checkHandles(m *Module, report *Reporter) {
	moves := moveChecker{m, &Reporter{Sources: m.Sources}, map[*Proc]moveSummary{}} // its errors have been reported
	for _, p := range m.Procs {
		if !usesThreads(p) {
			continue
		}
		c := handleChecker{report: report, flow: moveFlow{moveChecker: &moves, p: p}, definitions: findSoleDefinitions(p)}
		for i := range p.Stmts {
			c.checkCall(i)
		}
	}
}

func (c *handleChecker) checkCall(i int) {
	m, p, report := c.flow.m, c.flow.p, c.report
	s := &p.Stmts[i]
	name, args := m.externalCall(p, s)
	if name == "finalizer_new" && c.passesMovingObject(i, args, 2) {
		report.Errorf(s.Pos, "a finaliser's argument is a plain word, which the collector does not see: pass a stable pointer, "+
			"and not to the object itself")
	}
	for _, param := range handleParams[name] {
		if param.index >= len(args) {
			continue
		}
		maker := c.definitions.of(args[param.index])
		makerName, _ := m.externalCall(p, maker)
		made, isHandle := handleMakers[makerName]
		switch {
		case !isHandle:
			continue
		case !slices.Contains(param.kinds, made.kind):
			report.Errorf(s.Pos, "argument %d of %s must be %s, and this is %s", param.index+1, name, param.wanted(), made.kind)
		case param.puts && made.holdsWords && c.passesMovingObject(i, args, param.index+1):
			report.Errorf(s.Pos, "the collector would not see this pointer in %s from %s", made.kind, makerName)
		default:
			continue
		}
		report.Notef(maker.Pos, "it is made here")
	}
}

func (param handleParam) wanted() handleKind {
	wanted := param.kinds[0]
	for _, kind := range param.kinds[1:] {
		wanted += " or " + kind
	}
	return wanted
}

// passesMovingObject reports whether an argument of statement i is a gcptr to an object that can move.
func (c *handleChecker) passesMovingObject(i int, args []ExprID, index int) bool {
	if index >= len(args) || c.flow.p.Exprs[args[index]].Type != GCPtr {
		return false
	}
	if c.states == nil {
		c.states = c.flow.solve()
	}
	moving, _ := c.flow.origin(args[index], c.states[i])
	return moving
}

// externalCall gives the name and the arguments of a Cmm call or jump to what the module does not define, or else "".
func (m *Module) externalCall(p *Proc, s *Stmt) (string, []ExprID) {
	if s == nil || s.Kind != StmtCall && s.Kind != StmtJump {
		return "", nil
	}
	call := &p.Calls[s.Index]
	if target := &p.Exprs[call.Target]; target.Kind == ExprSymbol && m.Symbols[target.Symbol()].Kind == External {
		return m.Symbols[target.Symbol()].Name, call.Args
	}
	return "", nil
}

// soleDefinitions knows the statement that sets each local, if only one does.
type soleDefinitions struct {
	p     *Proc
	stmts []*Stmt
}

func findSoleDefinitions(p *Proc) soleDefinitions {
	stmts, isSet := make([]*Stmt, len(p.Locals)), make([]bool, len(p.Locals))
	set := func(s *Stmt, locals ...LocalID) {
		for _, local := range locals {
			stmts[local] = s
			if isSet[local] {
				stmts[local] = nil
			}
			isSet[local] = true
		}
	}
	set(nil, p.Params...)
	set(nil, p.Fields...)
	for i := range p.Stmts {
		switch s := &p.Stmts[i]; {
		case s.Kind == StmtAssign || s.Kind == StmtReserve || s.Kind == StmtTry:
			set(s, s.Local())
		case s.HasCall():
			set(s, p.Calls[s.Index].Results...)
		}
	}
	return soleDefinitions{p, stmts}
}

// mostCopies bounds a chain of definitions, which may be a ring.
const mostCopies = 8

// of returns the one statement that a local gets its value from, through any copies, or nil.
func (d soleDefinitions) of(id ExprID) *Stmt {
	for range mostCopies {
		e := &d.p.Exprs[id]
		if e.Kind != ExprLocal {
			break
		}
		s := d.stmts[e.Local()]
		if s == nil || s.Kind != StmtAssign || d.p.Exprs[s.X].Kind != ExprLocal {
			return s
		}
		id = s.X
	}
	return nil
}
