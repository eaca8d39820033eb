// Package explain writes one HTML page that shows what each stage of the compiler makes of each
// line of a program.
package explain

import (
	"bytes"
	"cmp"
	"compress/gzip"
	_ "embed" // for the page
	"encoding/json"
	"slices"
	"strings"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower"
	"github.com/cmmc/cmmc/lower/ssa"
)

var (
	//go:embed page.html
	pageTemplate string
	//go:embed page.css
	pageStyle string
	//go:embed changes.js
	changesScript string
	//go:embed page.js
	pageScript string
)

// Page gathers the compilations of one program for several targets.
type Page struct {
	files     []file
	fileIndex map[string]int
	rows      int // of all the files
	procs     []*procedure
	procIndex map[procKey]*procedure
	targets   int

	packer *gzip.Writer
}

// file is a part of the source column, in which it takes a row for its name and one for each line.
type file struct {
	Name     string
	Lines    []string
	firstRow int
}

type procKey struct {
	name string
	row  int
}

type procedure struct {
	Name        string
	First, Last int // rows
	// Parts holds a compressed part for each target, so that the page stays small, and the browser
	// reads only the procedure that it shows.
	Parts [][]byte
}

// part is what one target made of a procedure.
type part struct {
	Places  []place
	Stages  []column // for the first target alone
	Graph   *drawing
	Remarks []remark
	Code    column
}

// place is where a statement comes from. Lines refer to it by its index plus one.
type place struct {
	start
	MoreRows []int `json:",omitempty"` // the later lines of the statement, and those of its cases
}

type start struct {
	Row, Column int
	Caller      int // the place of the call, if the statement was inlined
}

type remark struct {
	Place       int
	Topic, Text string
	Done        bool
}

// column is the text of a stage. It has no lines if the stage changed nothing.
type column struct {
	Name                 string
	Lines                []string
	Places               []int
	SameForm, Renumbered bool `json:",omitempty"` // as in lower.Snapshot
}

// Tracer returns the lower.Options.Trace for a listing of m. The page shows the stages of the first
// target that it is given, and the code of all.
func (p *Page) Tracer(target string, m *ir.Module) func(*lower.Snapshot) {
	p.targets++
	if p.targets == 1 {
		p.fileIndex, p.procIndex = map[string]int{}, map[procKey]*procedure{}
		p.packer, _ = gzip.NewWriterLevel(nil, gzip.BestSpeed) // fails only for an unknown level
	}
	t := &tracer{page: p, target: target, sources: m.Sources, showStages: p.targets == 1, placeIndex: map[start]int{}}
	return t.trace
}

// HTML returns the page. The program's text is in it only as JSON, whose encoder escapes what HTML
// could take for markup. Linking html/template would slow the start of every command by a sixth.
func (p *Page) HTML(title string) ([]byte, error) {
	// The user's own files come before the headers that they include.
	isHeader := func(proc *procedure) bool { return !strings.HasSuffix(p.fileAt(proc.First).Name, ".cmm") }
	slices.SortStableFunc(p.procs, func(a, b *procedure) int { return count(isHeader(a)) - count(isHeader(b)) })
	data, err := json.Marshal(struct {
		Title string
		Files []file       `json:",omitempty"`
		Procs []*procedure `json:",omitempty"`
	}{title, p.files, p.procs})
	parts := strings.NewReplacer("$STYLE", pageStyle, "$DATA", string(data), "$SCRIPT", changesScript+pageScript)
	return []byte(parts.Replace(pageTemplate)), err
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}

func (p *Page) fileAt(row int) *file {
	i, _ := slices.BinarySearchFunc(p.files, row, func(f file, row int) int { return cmp.Compare(f.firstRow+len(f.Lines), row) })
	return &p.files[i]
}

// locate returns the row and column of pos, and adds its file to the page.
func (p *Page) locate(sources *ir.Sources, pos ir.Pos) (row, column int) {
	text, at := sources.Text(pos)
	i, ok := p.fileIndex[at.File]
	if !ok {
		lines := strings.Split(strings.TrimSuffix(strings.ReplaceAll(text, "\r\n", "\n"), "\n"), "\n")
		i, p.files = len(p.files), append(p.files, file{at.File, lines, p.rows})
		p.fileIndex[at.File], p.rows = i, p.rows+1+len(lines)
	}
	return p.files[i].firstRow + at.Line, at.Column
}

// laterRows are those after the first on which a statement stands.
func (p *Page) laterRows(at start, isMacro bool) (rows []int) {
	f := p.fileAt(at.Row)
	if line := at.Row - f.firstRow - 1; line >= 0 && line < len(f.Lines) {
		for n := range lastLineOf(f.Lines[line:], at.Column-1, isMacro) {
			rows = append(rows, at.Row+n+1)
		}
	}
	return rows
}

func (p *Page) add(name string, first, last int, made *part) {
	proc := p.procIndex[procKey{name, first}]
	if proc == nil {
		proc = &procedure{Name: name, First: first, Last: last}
		p.procIndex[procKey{name, first}], p.procs = proc, append(p.procs, proc)
	}
	var packed bytes.Buffer
	p.packer.Reset(&packed)
	_ = json.NewEncoder(p.packer).Encode(made) // plain data, into memory
	_ = p.packer.Close()
	proc.Parts = append(proc.Parts, packed.Bytes())
}

// tracer follows one target's compilation, a procedure at a time.
type tracer struct {
	page       *Page
	target     string
	sources    *ir.Sources
	showStages bool

	part       part
	placeIndex map[start]int
	previous   []lower.Line
	blocks     []block
	loops      []loop
}

func (t *tracer) trace(s *lower.Snapshot) {
	switch {
	case s.Stage == lower.ListingStage:
		t.finish(s)
	case !t.showStages:
	case slices.EqualFunc(s.Lines, t.previous, func(a, b lower.Line) bool { return a.Text == b.Text }):
		t.part.Stages = append(t.part.Stages, column{Name: s.Stage})
	default:
		t.part.Stages, t.previous = append(t.part.Stages, t.column(s.Stage, s)), s.Lines
		if s.SSA != nil {
			t.blocks, t.loops = graphOf(s.SSA, func(stmt int32) int { return t.placeOfStmt(s.Proc, stmt) })
		}
	}
}

func (t *tracer) finish(s *lower.Snapshot) {
	first, _ := t.page.locate(t.sources, s.Proc.Pos)
	last, _ := t.page.locate(t.sources, cmp.Or(s.Proc.End, s.Proc.Pos))
	t.part.Code = t.column(t.target, s)
	if t.showStages {
		t.part.Graph = draw(t.blocks, t.loops)
		for _, r := range s.Remarks {
			t.part.Remarks = append(t.part.Remarks, remark{t.placeOfStmt(s.Proc, r.Stmt), r.Topic, r.Text, r.Done})
		}
	}
	t.page.add(s.Name, first, last, &t.part)
	t.part, t.previous = part{}, nil
	clear(t.placeIndex)
}

func (t *tracer) column(name string, s *lower.Snapshot) column {
	c := column{Name: name, SameForm: s.SameForm, Renumbered: s.Renumbered, Lines: make([]string, len(s.Lines)), Places: make([]int, len(s.Lines))}
	for i, line := range s.Lines {
		c.Lines[i], c.Places[i] = line.Text, t.placeOfStmt(s.Proc, line.Stmt)
	}
	return c
}

func (t *tracer) placeOfStmt(p *ir.Proc, stmt int32) int {
	if stmt == ssa.NoStmt {
		return 0
	}
	s, known := &p.Stmts[stmt], len(t.part.Places)
	index := t.placeOf(p, s.Pos, s.Inlined)
	if index > known && s.Kind == ir.StmtSwitch {
		at := &t.part.Places[index-1]
		for _, c := range p.Switches[s.Index].Cases {
			if c.Pos != 0 {
				row, _ := t.page.locate(t.sources, c.Pos)
				at.MoreRows = append(at.MoreRows, row)
			}
		}
		at.MoreRows = slices.Compact(at.MoreRows)
	}
	return index
}

func (t *tracer) placeOf(p *ir.Proc, pos ir.Pos, inlined int32) int {
	var at start
	if inlined != 0 {
		at.Caller = t.placeOf(p, p.Inlined[inlined-1].Pos, p.Inlined[inlined-1].Parent)
	}
	if pos == 0 {
		return at.Caller
	}
	at.Row, at.Column = t.page.locate(t.sources, pos)
	if t.placeIndex[at] == 0 {
		t.part.Places = append(t.part.Places, place{at, t.page.laterRows(at, pos.InMacro())})
		t.placeIndex[at] = len(t.part.Places)
	}
	return t.placeIndex[at]
}
