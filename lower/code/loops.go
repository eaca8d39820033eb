package code

// Loop is one that has been begun.
type Loop int

// BeginLoop leaves room for padding before a loop, which EndLoop settles.
func (b *Buffer) BeginLoop() Loop {
	b.loops = append(b.loops, len(b.refs))
	b.Align(1, 0)
	return Loop(len(b.loops) - 1)
}

// EndLoop pads before a short loop, but only where that makes it span fewer lines of the given
// size. Padding is run on the way in, which costs a loop of few iterations more than it gains. A nest is
// padded as a whole if it fits in one line, and else inside.
func (b *Buffer) EndLoop(loop Loop, target Resolver, line int) {
	const mostLines = 4
	refs, inner := b.refs[b.loops[loop]:], b.loops[loop+1:]
	size := len(b.Bytes) - int(refs[0].at)
	for _, r := range refs {
		if r.Kind >= FirstTargetRef {
			size += target.RefSize(r.Ref, b.guessDistance(r.Label))
		} else if r.Kind != refAlign {
			size += 4
		}
	}
	if size > mostLines*line || size > line && len(inner) > 0 {
		return
	}
	for _, ref := range inner {
		b.refs[ref].Label, b.refs[ref].Arg = 1, 0
	}
	if limit := (size - 1) % line; limit > 0 {
		refs[0].Label, refs[0].Arg, b.align = Label(line), uint32(limit), max(b.align, line)
	}
}

// guessDistance takes a branch out of a loop to go far, as those to rare code do. Too much padding does less harm
// than too little.
func (b *Buffer) guessDistance(to Label) int {
	const far = 1 << 10
	if b.labels[to].bytes < 0 {
		return far
	}
	return 0
}
