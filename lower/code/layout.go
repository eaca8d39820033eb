package code

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/cmmc/cmmc/internal/object"
)

// This is branch relaxation. The size of a branch depends on the distance to its label, and so on the sizes of
// other branches. Each starts in its shortest form, and each round enlarges those that do not reach. None ever
// shrinks, so the rounds come to an end.

// Code is a finished procedure.
type Code struct {
	Bytes  []byte
	Align  int
	Relocs []object.Reloc
	Marks  []Mark
}

// Mark gives the origin of the code from Offset on.
type Mark struct {
	Offset int32
	Origin
	// Harmless is set if the code always runs on into that of the next mark, with no fault or branch.
	Harmless bool
}

// patientRounds bounds the layout: after so many rounds every ref takes its longest form, since a
// chain of branches can push each other out of range one at a time.
const patientRounds = 24

// Finish adds the slow paths and the constants, settles every ref, and puts the result in c,
// whose storage it reuses.
func (b *Buffer) Finish(target Resolver, c *Code) {
	for i := 0; i < len(b.later); i++ {
		b.SetOrigin(b.later[i].origin)
		b.later[i].emit()
	}
	b.addPool()
	for round := 0; b.growRefs(target, round); round++ {
	}

	c.Align, c.Bytes = b.align, c.Bytes[:0]
	c.Relocs, c.Marks = slices.Grow(c.Relocs[:0], len(b.relocs)), slices.Grow(c.Marks[:0], len(b.marks))
	copied := int32(0)
	for i := range b.refs {
		r := &b.refs[i]
		c.Bytes = append(c.Bytes, b.Bytes[copied:r.at]...)
		c.Bytes = b.appendRef(target, c.Bytes, r)
		copied = r.at
	}
	c.Bytes = append(c.Bytes, b.Bytes[copied:]...)
	for _, r := range b.relocs {
		r.Offset += int64(b.grown[r.refs])
		c.Relocs = append(c.Relocs, r.Reloc)
	}
	for i := range b.marks {
		m := &b.marks[i]
		harmless := i+1 < len(b.marks) && m.isHarmlessUntil(&b.marks[i+1])
		c.Marks = append(c.Marks, Mark{m.bytes + b.grown[m.refs], m.Origin, harmless})
	}
}

func (m *mark) isHarmlessUntil(next *mark) bool {
	return next.refs == m.refs && next.bytes-m.bytes == next.harmless-m.harmless
}

// Offset is where a label stands in the finished code.
func (b *Buffer) Offset(l Label) int {
	at := b.labels[l]
	if at.bytes < 0 {
		panic("code: a label is used but not bound")
	}
	return int(at.bytes + b.grown[at.refs])
}

// addPool puts the largest constants first, so that all are aligned.
func (b *Buffer) addPool() {
	if len(b.pool) == 0 {
		return
	}
	slices.SortStableFunc(b.pool, func(x, y poolEntry) int { return y.size - x.size })
	b.Align(b.pool[0].size, b.pool[0].size)
	for _, entry := range b.pool {
		var data [len(entry.words) * 8]byte
		for i, word := range entry.words {
			binary.LittleEndian.PutUint64(data[8*i:], word)
		}
		b.Bind(entry.label)
		b.Data(data[:entry.size])
	}
}

// growRefs places everything at the present sizes, and enlarges the refs that do not reach.
func (b *Buffer) growRefs(target Resolver, round int) (again bool) {
	b.grown = slices.Grow(b.grown[:0], len(b.refs)+1)[:len(b.refs)+1]
	total := int32(0)
	for i := range b.refs {
		r := &b.refs[i]
		switch {
		case r.Kind == refAlign:
			r.size = -(r.at + total) & (int32(r.Label) - 1)
			if r.size > int32(r.Arg) {
				r.size = 0
			}
		case r.Kind < FirstTargetRef:
			r.size = 4
		case round == 0:
			r.size = int32(target.RefSize(r.Ref, 0))
		case round == patientRounds:
			r.size = int32(target.RefSize(r.Ref, math.MaxInt32))
		}
		b.grown[i] = total
		total += r.size
	}
	b.grown[len(b.refs)] = total
	for i := range b.refs {
		if r := &b.refs[i]; r.Kind >= FirstTargetRef {
			if size := int32(target.RefSize(r.Ref, b.Offset(r.Label)-int(r.at+b.grown[i]))); size > r.size {
				r.size, again = size, true
			}
		}
	}
	return again
}

func (b *Buffer) appendRef(target Resolver, dst []byte, r *placedRef) []byte {
	switch r.Kind {
	case refAlign:
		return target.AppendPadding(dst, int(r.size))
	case refTableEntry:
		return binary.LittleEndian.AppendUint32(dst, uint32(b.Offset(r.Label)-b.Offset(Label(r.Arg))))
	case RefRel32:
		return binary.LittleEndian.AppendUint32(dst, uint32(b.Offset(r.Label)-len(dst)-4))
	}
	return target.AppendRef(dst, r.Ref, int(r.size), b.Offset(r.Label)-len(dst))
}
