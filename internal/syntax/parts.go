package syntax

import (
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/cmmc/cmmc/internal/ir"
)

// A long file is read on several cores. The rest of it is cut into parts where a procedure seems to
// end. The main parser goes on from the front, while helpers, which have copies of its macros, take
// parts from the back. When it arrives at the token at which a helper started, with the macros
// unchanged, it adopts what the helper made, and has then just the module that it would have made.
//
// A helper gives up its part at any error, and at anything that depends on what came before or
// changes what comes after. The main parser then reads that part itself.

const (
	leastPart = 16 << 10 // bytes
	// Copying the names must cost little beside reading a part.
	partBytesPerName = 16
	mostSearches     = 8 // for cuts, in any one stretch of text
	procedureEnd     = "\n}\n"
)

// readAhead is the main parser's record of the parts before it.
type readAhead struct {
	parts   []part
	changes int // as preprocessor.changes, when the helpers got their copies
}

// part is a run of declarations, and what a helper has made of it.
type part struct {
	from, to ir.Pos // its declarations are those that start in this range
	taken    atomic.Bool
	done     sync.WaitGroup

	start, end ir.Pos // its first token and the one after it; both 0 if the helper gave up
	module     ir.Module
	spellings  []string // of each symbol after the first
	imports    []string
	work       int

	// The main parser does these again in the module's own sources.
	sources      ir.Sources
	expansions   []expansion
	renumberings []renumbering
}

// leaveToMainParser makes a helper give up its part.
func (s *session) leaveToMainParser() {
	if s.part != nil {
		s.unwind(toTheEnd)
	}
}

// noteChange says that the text from here on may mean something else than helpers take it to.
func (pp *preprocessor) noteChange() {
	pp.leaveToMainParser()
	pp.changes++
}

// atPlainToken reports whether reading the file again from the current token would give the same.
func (p *parser) atPlainToken() bool {
	return len(p.replays) == 0 && !p.hasAhead && !p.tok.pos.InMacro()
}

func (p *parser) readFrom(pos ir.Pos) {
	p.lexer.offset, p.lexer.flags = int(pos-p.lexer.base), 0
	p.next()
}

// takePart is called between declarations. It reports whether it has passed any.
func (p *parser) takePart() bool {
	ahead := &p.readAhead
	if ahead.changes != p.changes || p.errors.Count() > 0 {
		ahead.stop()
	}
	if !p.atPlainToken() || p.errors.Count() > 0 {
		return false
	}
	if len(ahead.parts) == 0 {
		p.startHelpers()
	}
	for len(ahead.parts) > 0 && ahead.parts[0].from <= p.tok.pos {
		next := &ahead.parts[0]
		ahead.parts = ahead.parts[1:]
		if next.taken.Swap(true) {
			next.done.Wait()
			if next.start == p.tok.pos && p.adopt(next) {
				return true
			}
		}
	}
	return false
}

// stop leaves the helpers nothing more to take. They share nothing that changes, so none is waited for.
func (r *readAhead) stop() {
	for i := range r.parts {
		r.parts[i].taken.Store(true)
	}
	r.parts = nil
}

func (p *parser) startHelpers() {
	ahead, l := &p.readAhead, &p.lexer
	size := max(leastPart, partBytesPerName*len(p.names))
	if len(l.text)-l.offset < 2*size || l.offset < l.nextCut {
		return
	}
	helpers := runtime.GOMAXPROCS(0) - 1
	if helpers == 0 {
		l.nextCut = len(l.text)
		return
	}
	parts := l.cutIntoParts(size)
	if len(parts) == 0 {
		return
	}
	ahead.parts, ahead.changes = parts, p.changes
	model := p.newHelper()
	var left atomic.Int64
	left.Store(int64(len(parts)))
	for range min(helpers, len(parts)) {
		go func() {
			var helper *parser
			for i := left.Add(-1); i >= 0 && !parts[i].taken.Swap(true); i = left.Add(-1) {
				if helper == nil {
					helper = model.newHelper()
				}
				if !helper.readPart(&parts[i]) {
					helper = nil
				}
			}
		}()
	}
}

// cutIntoParts divides the rest of the text, up to any stretch with a #define, and leaves out the
// first part.
func (l *lexer) cutIntoParts(size int) []part {
	var cuts []ir.Pos
	at := l.offset
	for at < len(l.text) {
		start := at
		at = min(start+size, len(l.text))
		before, _, found := strings.Cut(l.text[at:], procedureEnd)
		at += len(before)
		if found {
			at += len(procedureEnd)
		}
		if strings.Contains(l.text[start:at], "#define") {
			break
		}
		cuts = append(cuts, l.base+ir.Pos(at))
	}
	l.nextCut = l.offset + max(size, (at-l.offset)/mostSearches)
	parts := make([]part, max(len(cuts)-1, 0))
	for i := range parts {
		parts[i].from, parts[i].to = cuts[i], cuts[i+1]
		parts[i].done.Add(1)
	}
	return parts
}

// newHelper returns a parser with p's text, macros and types, and no symbols.
func (p *parser) newHelper() *parser {
	names := &nameTable{names: slices.Clone(p.names), slots: slices.Clone(p.slots), numbers: slices.Clip(p.numbers)}
	s := &session{config: p.config}
	for i := range names.names {
		n := &names.names[i]
		n.symbol = 0
		if n.macro != nil {
			n.macro = &s.macros.Keep(*n.macro)[0]
		}
	}
	helper := newParser(&preprocessor{
		nameTable: names, session: s, lexer: newLexer(names, p.lexer.text, p.lexer.base),
		includers: make([]suspendedFile, 1), work: p.work, checks: p.checks,
	})
	helper.layout = p.layout
	return helper
}

// readPart reports whether the helper has read all of the part, and is fit to read another.
func (p *parser) readPart(part *part) bool {
	defer part.done.Done()
	defer func() { _ = recover() }() // the main parser will meet whatever this was
	part.module.Symbols = make([]ir.Symbol, 1, 64)
	p.part, p.module = part, &part.module
	p.lexer.offset, p.lexer.flags = int(part.from-p.lexer.base), startsLine
	p.next()
	if !p.atPlainToken() {
		return false
	}
	// What leads up to the first token is the business of the part before.
	part.sources, part.expansions, part.renumberings = ir.Sources{}, nil, nil
	start, work := p.tok.pos, p.work
	for p.tok.kind != tokEOF && (!p.atPlainToken() || p.tok.pos < part.to) {
		p.declaration()
	}
	for _, text := range part.spellings {
		p.lookup(text).symbol = 0
	}
	part.start, part.end, part.work = start, p.tok.pos, work-p.work
	return true
}
