package explain

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/cmmc/cmmc/lower/ssa"
)

// block is a node of a control-flow graph. Blocks are numbered in the order of ssa.Func.Order, in
// which a loop is contiguous.
type block struct {
	Name   string
	Size   int // in values
	Cold   bool
	Places []int
	Cases  string `json:",omitempty"` // of the switches that lead to it
	X, Y   int

	succs  []int
	branch bool // succs are those of true and false
	loop   int
	row    int
}

// loop holds blocks[start:end].
type loop struct {
	X, Y, Width, Height int
	Place               int // by which remarks know it

	start, end, depth int
}

type edge struct {
	Path     string // for SVG
	Kind     string // "true", "false" or ""
	Back     bool
	From, To int
}

type drawing struct {
	Width, Height           int
	BlockWidth, BlockHeight int
	Blocks                  []block
	Loops                   []loop
	Edges                   []edge
}

// graphOf copies the shape of f. The first loop is the whole procedure.
func graphOf(f *ssa.Func, placeOf func(stmt int32) int) ([]block, []loop) {
	blocks := make([]block, len(f.Order))
	for i, id := range f.Order {
		b := &f.Blocks[id]
		places := []int{placeOf(b.Stmt)}
		for _, v := range b.Code {
			places = append(places, placeOf(f.Values[v].Stmt))
		}
		slices.Sort(places)
		blocks[i] = block{
			Name: fmt.Sprintf("b%d", id), Size: len(b.Code), Cold: b.Cold, branch: b.Kind == ssa.If, loop: int(b.Loop),
			Places: slices.DeleteFunc(slices.Compact(places), func(place int) bool { return place == 0 }),
		}
		for _, succ := range b.Succs {
			blocks[i].succs = append(blocks[i].succs, int(f.Blocks[succ].Index))
		}
	}
	for _, id := range f.Order {
		if b := &f.Blocks[id]; b.Kind == ssa.Switch {
			for i, cases := range describeCases(f, b) {
				to := &blocks[f.Blocks[b.Succs[i]].Index]
				to.Cases = strings.TrimPrefix(to.Cases+"; "+cases, "; ")
			}
		}
	}
	loops := []loop{{end: len(blocks)}}
	for _, l := range f.Loops[1:] {
		loops = append(loops, loop{Place: placeOf(f.StmtOfLoop(&l)), start: int(l.Start), end: int(l.End), depth: int(l.Depth)})
	}
	return blocks, loops
}

// describeCases says what leads to each successor of a switch: runs of values, or the labels of a `goto *`.
func describeCases(f *ssa.Func, b *ssa.Block) []string {
	runs, toLabels := make([][]string, len(b.Succs)), f.Values[b.Control].Op == ssa.LabelNumber
	for cases := b.Table.Cases; len(cases) > 0; {
		first, length := cases[0], 1
		for !toLabels && length < len(cases) && cases[length] == (ssa.Case{Value: first.Value + uint64(length), Succ: first.Succ}) {
			length++
		}
		text := strconv.FormatUint(first.Value, 10)
		switch {
		case toLabels:
			text = "&&" + f.Proc.Labels[f.Proc.Addressed[first.Value].Label].Name
		case length > 1:
			text += "–" + strconv.FormatUint(cases[length-1].Value, 10)
		}
		runs[first.Succ], cases = append(runs[first.Succ], text), cases[length:]
	}
	texts := make([]string, len(runs))
	for i, list := range runs {
		if len(list) > 0 && !toLabels {
			list[0] = "case " + list[0]
		}
		if i == int(b.Table.Default) {
			list = append(list, "default")
		}
		texts[i] = strings.Join(list, ", ")
	}
	return texts
}

const (
	blockWidth, blockHeight = 96, 34
	caseHeight              = 12 // the line of a block that names its cases
	loopHeading             = 16 // the room for the label of a loop
	blockSpacing            = 12
	blocksPerRow            = 3
	trackSpacing            = 7 // between parallel edges, and between the borders of nested loops
	gapMargin               = 12
	deepestShown            = 8 // deeper loops share a border
	mostLanes               = 48
)

// layout puts blocks in rows, and never shares a row between loops, so that each loop is a
// rectangle. An edge to the next row goes straight there. Any other runs along a track in the gap
// under its block, a lane at the side (the left if it goes back), and a track above its target. All
// such edges into one block share their lane and second track. The forward edges of a wide switch instead share
// one lane, and a track in each gap.
type layout struct {
	blocks      []block
	loops       []loop
	rows        []row // and an empty one last, for the gap under them all
	left, right lanes
	centre      int
	halfWidth   int
	blockHeight int
}

type row struct {
	blocks         []int
	opened, closed int // loops whose borders lie in the gap above
	tracks, taken  int // in that gap
	gapTop, top    int
}

// lanes gives each span a lane that is free for the gaps that its edges pass.
type lanes struct {
	spans     map[int]*span // by spanKey
	busyUntil []int
}

type span struct {
	firstGap, lastGap int
	lane              int
	tracks            map[int]int // by gap: the height of a track that its edges share, or 0 until one is drawn
}

func draw(blocks []block, loops []loop) *drawing {
	l := layout{blocks: blocks, loops: loops, left: lanes{spans: map[int]*span{}}, right: lanes{spans: map[int]*span{}}}
	l.blockHeight = blockHeight
	if slices.ContainsFunc(blocks, func(b block) bool { return b.Cases != "" }) {
		l.blockHeight += caseHeight
	}
	l.assignRows()
	l.reserveRoutes()
	l.placeBlocks()
	d := &drawing{
		Width: l.laneX(&l.right, len(l.right.busyUntil)), Height: l.rows[len(l.rows)-1].top,
		BlockWidth: blockWidth, BlockHeight: l.blockHeight, Blocks: blocks, Loops: loops[1:],
	}
	l.placeLoops()
	for from := range blocks {
		d.Edges = l.appendEdges(d.Edges, from)
	}
	return d
}

func (l *layout) assignRows() {
	firstOfRun, firstWithRoom := 0, 0
	for i := range l.blocks {
		b := &l.blocks[i]
		if i > 0 && b.loop != l.blocks[i-1].loop {
			firstOfRun = len(l.rows)
		}
		firstWithRoom = max(firstWithRoom, firstOfRun)
		b.row = max(b.row, firstWithRoom)
		if b.row < len(l.rows) && len(l.rows[b.row].blocks) == blocksPerRow {
			b.row, firstWithRoom = len(l.rows), len(l.rows)
		}
		if b.row == len(l.rows) {
			l.rows = append(l.rows, row{})
		}
		l.rows[b.row].blocks = append(l.rows[b.row].blocks, i)
		for _, succ := range b.succs {
			if succ > i {
				l.blocks[succ].row = max(l.blocks[succ].row, b.row+1)
			}
		}
	}
	l.rows = append(l.rows, row{})
	for _, loop := range l.loops[1:] {
		l.rows[l.blocks[loop.start].row].opened++
		l.rows[l.lastRow(loop)+1].closed++
	}
}

// lastRow is found from the block after the loop, which starts a row.
func (l *layout) lastRow(loop loop) int {
	if loop.end == len(l.blocks) {
		return len(l.rows) - 2
	}
	return l.blocks[loop.end].row - 1
}

// side returns the lanes that an edge needs, or nil.
func (l *layout) side(from, to int) *lanes {
	switch distance := l.blocks[to].row - l.blocks[from].row; {
	case distance <= 0:
		return &l.left
	case distance > 1:
		return &l.right
	}
	return nil
}

func (l *layout) reserveRoutes() {
	for from := range l.blocks {
		for _, to := range l.blocks[from].succs {
			side, under, above := l.side(from, to), l.blocks[from].row+1, l.blocks[to].row
			if side == nil {
				continue
			}
			key := l.spanKey(from, to)
			s := side.spans[key]
			if s == nil {
				s = &span{firstGap: above, lastGap: above, tracks: map[int]int{}}
				side.spans[key] = s
			}
			if l.fansOut(from, to) {
				l.reserveShared(s, under)
			} else {
				l.rows[under].tracks++
			}
			l.reserveShared(s, above)
			s.firstGap, s.lastGap = min(s.firstGap, under), max(s.lastGap, under, above)
		}
	}
	l.left.assign()
	l.right.assign()
}

// fansOut reports whether an edge is one of those of a wide switch that share a lane.
func (l *layout) fansOut(from, to int) bool {
	return len(l.blocks[from].succs) > blocksPerRow && l.side(from, to) == &l.right
}

func (l *layout) spanKey(from, to int) int {
	if l.fansOut(from, to) {
		return len(l.blocks) + from
	}
	return to
}

func (l *layout) reserveShared(s *span, gap int) {
	if _, ok := s.tracks[gap]; !ok {
		s.tracks[gap] = 0
		l.rows[gap].tracks++
	}
}

func (l *layout) sharedTrack(s *span, gap int) (y int) {
	if s.tracks[gap] == 0 {
		s.tracks[gap] = l.takeTrack(gap)
	}
	return s.tracks[gap]
}

// assign gives the inner lanes to the spans that end first. Past mostLanes, spans overlap.
func (s *lanes) assign() {
	var spans []*span
	for _, key := range slices.Sorted(maps.Keys(s.spans)) {
		spans = append(spans, s.spans[key])
	}
	slices.SortStableFunc(spans, func(a, b *span) int { return a.lastGap - b.lastGap })
	for i, next := range spans {
		next.lane = slices.IndexFunc(s.busyUntil, func(gap int) bool { return gap < next.firstGap })
		switch {
		case next.lane >= 0:
		case len(s.busyUntil) == mostLanes:
			next.lane = i % mostLanes
		default:
			next.lane, s.busyUntil = len(s.busyUntil), append(s.busyUntil, 0)
		}
		s.busyUntil[next.lane] = next.lastGap
	}
}

func (l *layout) placeBlocks() {
	widest, deepest := 0, 0
	for _, r := range l.rows {
		widest = max(widest, len(r.blocks))
	}
	for _, loop := range l.loops {
		deepest = max(deepest, min(loop.depth, deepestShown))
	}
	if deepest > 0 {
		widest = max(widest, 2) // for the label of a loop
	}
	l.halfWidth = widest*(blockWidth+blockSpacing)/2 + deepest*trackSpacing
	l.centre = (len(l.left.busyUntil)+1)*trackSpacing + l.halfWidth
	y := 0
	for i := range l.rows {
		r := &l.rows[i]
		r.gapTop, r.top = y, y+2*gapMargin+(r.closed+r.tracks)*trackSpacing+r.opened*loopHeading
		y = r.top + l.blockHeight
		slices.SortStableFunc(r.blocks, func(a, b int) int { return count(l.blocks[a].Cold) - count(l.blocks[b].Cold) })
		x := l.centre - (len(r.blocks)*(blockWidth+blockSpacing)-blockSpacing)/2
		for k, b := range r.blocks {
			l.blocks[b].X, l.blocks[b].Y = x+k*(blockWidth+blockSpacing), r.top
		}
	}
}

// placeLoops takes the outer loops first, which get the outer borders.
func (l *layout) placeLoops() {
	opened, closed := make([]int, len(l.rows)), make([]int, len(l.rows))
	for i := 1; i < len(l.loops); i++ {
		loop := &l.loops[i]
		first, after := l.blocks[loop.start].row, l.lastRow(*loop)+1
		half := l.halfWidth - min(loop.depth, deepestShown)*trackSpacing + trackSpacing/2
		loop.X, loop.Width = l.centre-half, 2*half
		loop.Y = l.rows[first].top - (l.rows[first].opened-opened[first])*loopHeading - trackSpacing/2
		loop.Height = l.rows[after].gapTop + (l.rows[after].closed-closed[after])*trackSpacing - loop.Y
		opened[first]++
		closed[after]++
	}
}

func (l *layout) laneX(side *lanes, lane int) int {
	distance := l.halfWidth + (lane+1)*trackSpacing
	if side == &l.left {
		return l.centre - distance
	}
	return l.centre + distance
}

func (l *layout) takeTrack(gap int) (y int) {
	r := &l.rows[gap]
	r.taken++
	return r.gapTop + gapMargin/2 + (r.closed+r.taken)*trackSpacing
}

// port is the ith of n points along a side of b.
func (b *block) port(i, n int) int { return b.X + blockWidth*(i+1)/(n+1) }

// bearing orders the edges at a block from left to right.
func (l *layout) bearing(from, to int) int {
	if side := l.side(from, to); side != nil {
		return l.laneX(side, 0)
	}
	return l.blocks[to].X + blockWidth/2
}

func (l *layout) appendEdges(edges []edge, from int) []edge {
	b := &l.blocks[from]
	succs := slices.Clone(b.succs)
	slices.SortStableFunc(succs, func(s, t int) int { return l.bearing(from, s) - l.bearing(from, t) })
	ports := len(succs)
	if first := slices.IndexFunc(succs, func(to int) bool { return l.fansOut(from, to) }); first >= 0 {
		ports = first + 1
	}
	for i, to := range succs {
		e := edge{From: from, To: to, Back: to <= from}
		if b.branch {
			e.Kind = fmt.Sprint(to == b.succs[0])
		}
		x, y, target := b.port(min(i, ports-1), ports), b.Y+l.blockHeight, &l.blocks[to]
		if side := l.side(from, to); side == nil {
			end, middle := min(max(x, target.port(1, 5)), target.port(3, 5)), (y+target.Y)/2
			e.Path = fmt.Sprintf("M%d %dC%d %d %d %d %d %dV%d", x, y, x, middle, end, middle, end, target.Y-gapMargin/2, target.Y)
		} else {
			s := side.spans[l.spanKey(from, to)]
			above := l.sharedTrack(s, target.row)
			var under int
			if l.fansOut(from, to) {
				under = l.sharedTrack(s, b.row+1)
			} else {
				under = l.takeTrack(b.row + 1)
			}
			e.Path = fmt.Sprintf("M%d %dV%dH%dV%dH%dV%d", x, y, under, l.laneX(side, s.lane), above, target.port(4*count(side == &l.right), 5), target.Y)
		}
		edges = append(edges, e)
	}
	return edges
}
