package ir

import (
	"sort"
	"strings"
	"sync"
)

type sourceFile struct {
	name, text   string
	start        Pos
	includedFrom Pos
	renumberings []renumbering
	indexOnce    sync.Once
	lineStarts   []int32
	lineAtStride []int32 // the line of every lineStride-th byte, so that none needs a search
}

// renumbering is the effect of a #line directive on the text from offset onwards.
type renumbering struct {
	offset int
	line   int
	file   string
}

func (f *sourceFile) position(p Pos) Position {
	offset := int(p - f.start)
	line := f.lineIndex(offset)
	return Position{File: f.name, Line: line + 1, Column: offset - int(f.lineStarts[line]) + 1}
}

func (f *sourceFile) lineIndex(offset int) int {
	f.indexOnce.Do(f.indexLines)
	line := int(f.lineAtStride[offset/lineStride])
	for line+1 < len(f.lineStarts) && int(f.lineStarts[line+1]) <= offset {
		line++
	}
	return line
}

const (
	lineStride = 64
	longFile   = 64 << 10 // worth indexing on another core while it is parsed
)

func (f *sourceFile) indexLines() {
	f.lineAtStride = make([]int32, 0, len(f.text)/lineStride+2)
	f.lineStarts = make([]int32, 0, strings.Count(f.text, "\n")+1)
	start := 0
	for line := range strings.SplitAfterSeq(f.text, "\n") {
		start += len(line)
		for len(f.lineAtStride)*lineStride < start {
			f.lineAtStride = append(f.lineAtStride, int32(len(f.lineStarts)))
		}
		f.lineStarts = append(f.lineStarts, int32(start-len(line)))
	}
	f.lineAtStride = append(f.lineAtStride, int32(len(f.lineStarts)-1))
}

func (f *sourceFile) renumberingAt(offset int) *renumbering {
	i := sort.Search(len(f.renumberings), func(i int) bool { return f.renumberings[i].offset > offset })
	if i == 0 {
		return nil
	}
	return &f.renumberings[i-1]
}
