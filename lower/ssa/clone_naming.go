package ssa

// A value that has been cloned has several versions. A local that it stood for gets, at each statement, the version that
// reaches all the code of that statement. Where several do, as in an unrolled loop, the local is not shown.

// mostRenamingWork bounds the product of the namings to repair and the size of the procedure. Past it, they are deleted.
const mostRenamingWork = 1 << 22

type renamer struct {
	f        *Func
	namings  map[ID][]Naming // by original
	blocksOf map[Context][]BlockID
	reaching []ID // by block: the version at its end, or 0
}

// takeNamings removes the namings of cloned values from f.
func (c *Cloner) takeNamings(f *Func) renamer {
	r := renamer{f: f}
	if len(f.Namings) == 0 {
		return r
	}
	listed := make([]bool, len(f.Values))
	r.blocksOf, r.namings = map[Context][]BlockID{}, map[ID][]Naming{}
	for _, id := range f.Order {
		for _, value := range f.Blocks[id].Code {
			listed[value] = true
			r.noteCode(f.Values[value].Stmt, id)
		}
		if f.Blocks[id].Kind != Goto {
			r.noteCode(f.Blocks[id].Stmt, id)
		}
	}
	kept, work := f.Namings[:0], 0
	for _, n := range f.Namings {
		id := n.Value
		for v := &f.Values[id]; !c.HasCloned(id) && (v.Op == Copy || !listed[id] && (v.Op == ToPtr || v.Op == ToWord)); v = &f.Values[id] {
			id = v.Args[0]
		}
		if !c.HasCloned(id) {
			kept = append(kept, n)
		} else if work < mostRenamingWork {
			r.namings[id], work = append(r.namings[id], n), work+len(f.Values)
		}
	}
	f.Namings = kept
	return r
}

func (r *renamer) noteCode(stmt int32, block BlockID) {
	for at := r.f.ContextOf(stmt); ; at = r.f.CallerOf(at.Inlined) {
		blocks := r.blocksOf[at]
		if len(blocks) > 0 && blocks[len(blocks)-1] == block {
			return
		}
		r.blocksOf[at] = append(blocks, block)
		if at.Inlined == 0 {
			return
		}
	}
}

// rename is for an original whose variable the updater has just finished. It makes no phi.
func (r *renamer) rename(original ID, u *Updater) {
	f := r.f
	r.reaching = make([]ID, len(f.Blocks))
	for _, id := range f.Order {
		switch info := &u.blocks[id]; {
		case info.defines == u.variable:
			r.reaching[id] = info.atExit
		case info.receives == u.variable:
			r.reaching[id] = info.atEntry
		case id != f.Order[0] && !u.versionsMeet(id):
			r.reaching[id] = r.reaching[f.Blocks[id].Idom]
		}
	}
	for _, n := range r.namings[original] {
		first := len(f.Namings)
		for stmt := n.From; stmt < n.To; stmt++ {
			version, last := r.versionAt(Context{n.Inlined, stmt}), len(f.Namings)-1
			switch {
			case version == 0:
			case last >= first && f.Namings[last].Value == version && f.Namings[last].To == stmt:
				f.Namings[last].To++
			default:
				f.Namings = append(f.Namings, Naming{Value: version, Local: n.Local, From: stmt, To: stmt + 1, Inlined: n.Inlined})
			}
		}
	}
}

func (r *renamer) versionAt(at Context) (version ID) {
	for i, block := range r.blocksOf[at] {
		if i > 0 && r.reaching[block] != version {
			return 0
		}
		version = r.reaching[block]
	}
	return version
}
