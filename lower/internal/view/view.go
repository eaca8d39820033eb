// Package view tells a debugger of a procedure's scopes, and where its locals are at each instruction.
//
// Construction says which SSA value a local has at each statement: see [ssa.Naming]. This package follows those values
// through the registers and slots of the finished code. Where a value is in none, the local is not shown.
package view

import (
	"slices"
	"sort"

	"github.com/cmmc/cmmc/internal/frame"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/lower/code"
	"github.com/cmmc/cmmc/lower/internal/emit"
	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Code is a procedure that has just been emitted.
type Code struct {
	Func       *mach.Func
	Emitter    *emit.Emitter
	Marks      []code.Mark
	Entry, End int32 // offsets, as those of the marks
}

// mostWork bounds the product of a procedure's steps and its places or variables. A larger one shows no more than -O0 copies.
const mostWork = 1 << 26

type blockKey struct {
	inlined int32
	scope   ir.ScopeID
}

// variable is a named local of the procedure or of an inlined call.
type variable struct {
	object.Local
	key     blockKey
	id      ir.LocalID
	namings []ssa.Naming // by statement
}

type describer struct {
	*Code
	ssa       *ssa.Func
	out       *object.Proc
	blocks    map[blockKey]int32
	variables [][]variable // by inlined call
}

// Describe fills the blocks and the locals of p.
func Describe(p *object.Proc, c *Code) {
	d := &describer{Code: c, ssa: c.Func.SSA, out: p, blocks: map[blockKey]int32{{}: 0}}
	d.findBlocks()
	if count := d.findVariables(); len(d.ssa.Namings) > 0 {
		d.findPlaces(count)
	}
	for _, variables := range d.variables {
		for i := range variables {
			d.addLocal(&variables[i])
		}
	}
	if !p.HasCopies { // which are made in the procedure's first line, and a debugger skips that
		p.PrologueEnd = d.prologueEnd()
	}
}

func (d *describer) prologueEnd() uint32 {
	for i, mark := range d.Marks {
		if start, end := d.extent(i); start < end && mark.Step != 0 {
			return start
		}
	}
	return 0
}

func (d *describer) procOf(inlined int32) *ir.Proc {
	if inlined == 0 {
		return d.ssa.Proc
	}
	return d.ssa.Module.Proc(d.ssa.Proc.Inlined[inlined-1].Callee)
}

func (d *describer) keyOf(at ssa.Context) blockKey {
	if at.Stmt == ssa.NoStmt {
		return blockKey{inlined: at.Inlined}
	}
	return blockKey{at.Inlined, d.procOf(at.Inlined).Stmts[at.Stmt].Scope}
}

// block returns the number of a block, which it adds after those around it.
func (d *describer) block(key blockKey) int32 {
	var missing []blockKey
	number, known := d.blocks[key]
	for !known {
		missing = append(missing, key)
		if key.scope != 0 {
			key.scope = d.procOf(key.inlined).Scopes[key.scope-1]
		} else {
			key = d.keyOf(d.ssa.CallerOf(key.inlined))
		}
		number, known = d.blocks[key]
	}
	for _, key := range slices.Backward(missing) {
		block := object.Block{Parent: number}
		if key.scope == 0 {
			block.Inlined = key.inlined
		}
		d.out.Blocks = append(d.out.Blocks, block)
		number = int32(len(d.out.Blocks))
		d.blocks[key] = number
	}
	return number
}

// extent is that of a mark's code, from the procedure's entry.
func (d *describer) extent(mark int) (start, end uint32) {
	next := d.End
	if mark+1 < len(d.Marks) {
		next = d.Marks[mark+1].Offset
	}
	return uint32(max(d.Marks[mark].Offset-d.Entry, 0)), uint32(max(next-d.Entry, 0))
}

func (d *describer) findBlocks() {
	current := int32(0)
	for i, mark := range d.Marks {
		if start, end := d.extent(i); start < end {
			block := d.block(d.keyOf(d.ssa.ContextOf(mark.Stmt)))
			if block != current {
				d.out.BlockRuns = append(d.out.BlockRuns, object.BlockRun{Offset: start, Block: block})
			}
			current = block
		}
	}
}

// findVariables lists those of the blocks that have code, and counts them.
func (d *describer) findVariables() (count int) {
	type localKey struct {
		inlined int32
		local   ir.LocalID
	}
	namings := map[localKey][]ssa.Naming{}
	slices.SortStableFunc(d.ssa.Namings, func(a, b ssa.Naming) int { return int(a.From - b.From) })
	for _, n := range d.ssa.Namings {
		key := localKey{n.Inlined, n.Local}
		namings[key] = append(namings[key], n)
	}
	d.variables = make([][]variable, 1+len(d.ssa.Proc.Inlined))
	for inlined := range int32(len(d.variables)) {
		if _, hasCode := d.blocks[blockKey{inlined: inlined}]; !hasCode {
			continue
		}
		p := d.procOf(inlined)
		for id := range ir.LocalID(len(p.Locals)) {
			view := p.Locals[id].View()
			key := blockKey{inlined, view.Scope}
			block, hasCode := d.blocks[key]
			if view.Name == "" || !hasCode || p.Locals[id].Type.IsVector() {
				continue
			}
			local := object.Local{
				Name: view.Name, Type: p.Locals[id].Type, SourceType: view.Type, Block: block,
				Param: view.Scope == 0 && slices.Contains(p.Params, id),
			}
			d.variables[inlined] = append(d.variables[inlined], variable{local, key, id, namings[localKey{inlined, id}]})
			count++
		}
	}
	return count
}

func (d *describer) findPlaces(variables int) {
	t := newTracker(d.Func)
	steps := 1 + len(d.Func.Insts) + len(d.Func.Moves)
	if steps*(t.size+variables) > mostWork || !t.solve() {
		return
	}
	marksOf := make([][]int, steps)
	for i, mark := range d.Marks {
		if start, end := d.extent(i); start < end {
			marksOf[mark.Step] = append(marksOf[mark.Step], i)
		}
	}
	for _, id := range d.ssa.Order {
		t.walk(id, func(step int32, before, during contents) {
			for i, mark := range marksOf[step] {
				start, end := d.extent(mark)
				if during == nil {
					d.place(&d.Marks[mark], start, end, before)
					continue
				}
				if i == 0 { // a breakpoint stops here, and a caller's frame is looked up at the call's last byte
					d.place(&d.Marks[mark], start, start+1, before)
					start++
				}
				d.place(&d.Marks[mark], start, end, during)
			}
		})
	}
}

// place finds the variables that can be seen in some code of a mark.
func (d *describer) place(mark *code.Mark, start, end uint32, now contents) {
	for at := d.ssa.ContextOf(mark.Stmt); start < end; at = d.ssa.CallerOf(at.Inlined) {
		for i := range d.variables[at.Inlined] {
			v := &d.variables[at.Inlined][i]
			n := sort.Search(len(v.namings), func(n int) bool { return v.namings[n].To > at.Stmt })
			if n == len(v.namings) || v.namings[n].From > at.Stmt || d.hasCopy(v) && v.Type != ir.GCPtr {
				continue
			}
			if place, found := d.find(v.namings[n].Value, now, mark); found {
				place.Start, place.End = start, end
				v.Places = append(v.Places, place)
			}
		}
		if at.Inlined == 0 {
			return
		}
	}
}

// find looks through the casts between pointers and words, most of which leave no code.
func (d *describer) find(id ssa.ID, now contents, mark *code.Mark) (object.Place, bool) {
	for {
		id = d.ssa.Resolve(id)
		v := &d.ssa.Values[id]
		if v.Op == ssa.Const {
			return object.Place{Kind: object.IsConstant, Where: v.Aux}, true
		}
		loc := mach.Loc(slices.Index(now, mach.VReg(id)))
		switch {
		case loc.IsReg():
			return object.Place{Kind: object.InRegister, Where: int64(loc)}, true
		case loc != mach.Nowhere:
			return d.slotPlace(loc, mark), true
		case v.Op != ssa.ToPtr && v.Op != ssa.ToWord:
			return object.Place{}, false
		}
		id = v.Args[0]
	}
}

func (d *describer) slotPlace(slot mach.Loc, mark *code.Mark) object.Place {
	offset, onCStack := d.Emitter.SlotPlace(slot)
	if !onCStack {
		return object.Place{Kind: object.InFrame, Where: int64(offset)}
	}
	if mark.Frame&frame.Unsaved != 0 { // the return address has moved the C stack pointer into the next 16 bytes
		offset += 2 * d.ssa.Registers.CStackBias()
	}
	return object.Place{Kind: object.OnCStack, Where: int64(offset)}
}

// hasCopy reports whether the code keeps a copy of v for a debugger, as it does at -O0.
func (d *describer) hasCopy(v *variable) bool {
	return v.key.inlined == 0 && int32(v.id) < d.ssa.Frame.LocalWords
}

// addLocal joins the neighbouring places of a variable. A copy serves wherever there is no other.
func (d *describer) addLocal(v *variable) {
	slices.SortFunc(v.Places, func(a, b object.Place) int { return int(a.Start) - int(b.Start) })
	var places []object.Place
	var end uint32
	add := func(p object.Place) {
		last := len(places) - 1
		if last >= 0 && places[last].End == p.Start && places[last].Kind == p.Kind && places[last].Where == p.Where {
			places[last].End = p.End
		} else {
			places = append(places, p)
		}
		end = p.End
	}
	copyUpTo := func(next uint32) {
		if !d.hasCopy(v) || next <= end {
			return
		}
		offset, onCStack := d.Emitter.LocalsPlace()
		place := object.Place{Start: end, End: next, Kind: object.InFrame, Where: int64(offset) + int64(v.id)*ir.WordSize}
		if onCStack {
			place.Kind = object.OnCStack
		}
		add(place)
	}
	for _, p := range v.Places {
		copyUpTo(p.Start)
		add(p)
	}
	copyUpTo(uint32(d.End - d.Entry))
	v.Places = places
	d.out.Locals = append(d.out.Locals, v.Local)
	d.out.HasCopies = d.out.HasCopies || d.hasCopy(v)
}
