package ssa

import (
	"cmp"
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
)

// Updater puts variables into SSA form, one at a time. Given the version that each of some blocks leaves, it
// finds the one that reaches any other point, and makes the phis that this needs.
//
// It climbs the dominator tree from the use, and stops at a definition, or at a join that has one between itself
// and its dominator. So phis appear only where the variable is live. A few may be redundant.
type Updater struct {
	f           *Func
	irreducible bool
	blocks      []updatedBlock

	variable    int32
	t           ir.Type
	definitions []BlockID
	isSorted    bool
	path        []BlockID
	unfinished  []ID // phis that have no operands yet
}

type updatedBlock struct {
	defines, receives int32 // the variable that the next two are about
	atExit, atEntry   ID
}

// Begin turns to a procedure that has been analysed, and whose graph will not change.
func (u *Updater) Begin(f *Func) {
	u.f, u.variable, u.blocks = f, 0, grow.Cleared(u.blocks, len(f.Blocks))
	u.irreducible = slices.ContainsFunc(f.Order, f.EntersCycle)
}

// NewVariable starts on a variable whose phis have type t. All its definitions come before any question.
func (u *Updater) NewVariable(t ir.Type) {
	u.variable++
	u.t, u.definitions, u.isSorted = t, u.definitions[:0], false
}

// Define says which version a block leaves.
func (u *Updater) Define(in BlockID, version ID) {
	info := &u.blocks[in]
	if info.defines != u.variable {
		u.definitions = append(u.definitions, in)
	}
	info.defines, info.atExit = u.variable, version
}

// AtExit is the version at the end of a block. A definition must lie on every path to there.
func (u *Updater) AtExit(at BlockID) ID {
	if info := &u.blocks[at]; info.defines == u.variable {
		return info.atExit
	}
	return u.AtEntry(at)
}

// AtEntry is like AtExit, for the start of a block.
func (u *Updater) AtEntry(at BlockID) (version ID) {
	u.path = u.path[:0]
	for version == 0 {
		info, above := &u.blocks[at], u.f.Blocks[at].Idom
		switch {
		case info.receives == u.variable:
			version = info.atEntry
		case u.versionsMeet(at):
			version = u.f.NewPhi(at, u.t)
			u.unfinished = append(u.unfinished, version)
		case u.blocks[above].defines == u.variable:
			version = u.blocks[above].atExit
		}
		u.path, at = append(u.path, at), above
	}
	for _, at := range u.path {
		u.blocks[at].receives, u.blocks[at].atEntry = u.variable, version
	}
	return version
}

// FinishVariable gives the new phis their operands.
func (u *Updater) FinishVariable() {
	f := u.f
	for len(u.unfinished) > 0 {
		phi := u.unfinished[len(u.unfinished)-1]
		u.unfinished = u.unfinished[:len(u.unfinished)-1]
		for i, pred := range f.Blocks[f.Values[phi].Block].Preds {
			version := u.AtExit(pred)
			f.Args(&f.Values[phi])[i] = version
		}
	}
}

// versionsMeet reports whether a definition may lie between a join and its dominator.
func (u *Updater) versionsMeet(id BlockID) bool {
	const maxTried = 16
	f := u.f
	b := &f.Blocks[id]
	if len(b.Preds) < 2 {
		return false
	}

	end := b.Index
	if u.irreducible {
		end = int32(len(f.Order))
	} else if f.IsHeader(id) {
		end = f.Loops[b.Loop].End
	}
	for tried, in := range u.definitionsAfter(b.Idom) {
		if f.Blocks[in].Index >= end {
			break
		}
		if tried == maxTried || f.Dominates(b.Idom, in) {
			return true
		}
	}
	return false
}

// definitionsAfter lists, in order, the defining blocks that come later than a block.
func (u *Updater) definitionsAfter(id BlockID) []BlockID {
	byIndex := func(a, b BlockID) int { return cmp.Compare(u.f.Blocks[a].Index, u.f.Blocks[b].Index) }
	if !u.isSorted {
		slices.SortFunc(u.definitions, byIndex)
		u.isSorted = true
	}
	first, found := slices.BinarySearchFunc(u.definitions, id, byIndex)
	if found {
		first++
	}
	return u.definitions[first:]
}
