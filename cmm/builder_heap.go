package cmm

// HeapObject describes something for [ProcBuilder.Allocate] to make.
type HeapObject struct {
	Pointer Value // a variable, which is set to the object's address plus Tag
	Tag     int64
	Words   []Value // its contents, the info pointer first; each takes a word
}

// Allocate makes objects at Hp, after one HP_CHK_GEN. The collector may run in that check, so a word
// that points into the heap must be a GCPtr. A word that is one of the Pointers means the new object:
// for what that variable held before, give a [ProcBuilder.Copy] of it.
func (f *ProcBuilder) Allocate(objects ...HeapObject) {
	f = f.enter()
	var bytes int64
	for _, o := range objects {
		f.b.require(len(o.Words) > 0, "an object needs at least its info pointer")
		bytes += int64(len(o.Words)) * WordSize
	}
	if bytes != 0 {
		f.Prim("HP_CHK_GEN", Int(bytes))
	}
	offset := WordSize - bytes // Hp is the last word in use
	for _, o := range objects {
		f.Set(o.Pointer, f.Op(Add, Register(Hp), Int(offset+o.Tag)))
		offset += int64(len(o.Words)) * WordSize
	}
	for _, o := range objects {
		for i, word := range o.Words {
			f.Store(max(word.Type(), I64), o.Pointer, int64(i)*WordSize-o.Tag, word)
		}
	}
}
