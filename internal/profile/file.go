package profile

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
)

// A file is any number of *records*, one for each module that has counted into it. A record is little-endian words:
//
//	header       the magic, the record's size in bytes, and the hash and the length of the description
//	description  JSON, padded with zeros to a whole word
//	counters     of each procedure in turn
//	pairs        a hash table of two words each: a key, and how often an indirect call reached a procedure
//
// The low half of a key is the procedure's place in description.Procs, and the high half is the place of the
// call's counter in the record, which is never 0.
const (
	magic       = "cmmc\x00pf1"
	sizeAt      = 8
	hashAt      = 16
	lengthAt    = 24
	headerBytes = 32
	pairBytes   = 2 * ir.WordSize
)

type description struct {
	Procs []procKey
}

// encode returns the start of a record, as far as its counters, and the size of it all.
func (d *description) encode(pairs int) (start []byte, size int) {
	text, _ := json.Marshal(d) // fails only for types that JSON lacks
	start = slices.Concat([]byte(magic), make([]byte, headerBytes-len(magic)), text, make([]byte, -len(text)&(ir.WordSize-1)))
	size = len(start) + pairs*pairBytes
	for _, key := range d.Procs {
		size += key.Counters * ir.WordSize
	}
	binary.LittleEndian.PutUint64(start[sizeAt:], uint64(size))
	binary.LittleEndian.PutUint64(start[hashAt:], hash(text))
	binary.LittleEndian.PutUint64(start[lengthAt:], uint64(len(text)))
	return start, size
}

// Profile is the sum of the records of a file.
type Profile struct {
	procs map[procKey]*counts
	names map[string]bool
}

// counts are those of one procedure. They are floats so that no sum wraps.
type counts struct {
	counters []float64
	callees  map[int]map[procKey]float64 // by the counter of an indirect call
}

var errDamaged = errors.New("the record is damaged")

// Parse reads the contents of a file.
func Parse(file []byte) (*Profile, error) {
	if !MayBegin(file) {
		return nil, errors.New("this is not a profile that a program built with --profile-generate has written")
	}
	p := &Profile{procs: map[procKey]*counts{}, names: map[string]bool{}}
	for at := 0; at < len(file); {
		size, err := p.addRecord(file[at:])
		if err != nil {
			return nil, fmt.Errorf("at byte %d of the profile, %w: remove the file, and run the program again", at, err)
		}
		at += size
	}
	return p, nil
}

// MayBegin reports whether a profile can start with these bytes, which are at least 8 unless the file is shorter.
func MayBegin(start []byte) bool { return len(start) == 0 || bytes.HasPrefix(start, []byte(magic)) }

func (p *Profile) addRecord(rest []byte) (size int, err error) {
	word := binary.LittleEndian.Uint64
	if !MayBegin(rest) {
		return 0, errDamaged
	}
	if len(rest) < headerBytes || word(rest[sizeAt:]) > uint64(len(rest)) {
		return 0, errors.New("the record is cut short")
	}
	record, length := rest[:word(rest[sizeAt:])], word(rest[lengthAt:])
	if len(record) < headerBytes || len(record)%ir.WordSize != 0 || length > uint64(len(record)-headerBytes) {
		return 0, errDamaged
	}
	var d description
	text := record[headerBytes:][:length]
	if hash(text) != word(record[hashAt:]) || json.Unmarshal(text, &d) != nil {
		return 0, errDamaged
	}

	at := (headerBytes + len(text) + ir.WordSize - 1) / ir.WordSize
	firsts := make([]int, len(d.Procs))
	for i, key := range d.Procs {
		if key.Counters < 1 || key.Counters > len(record)/ir.WordSize-at {
			return 0, errDamaged
		}
		counters := p.countsOf(key).counters
		for k := range counters {
			counters[k] += float64(word(record[(at+k)*ir.WordSize:]))
		}
		firsts[i], at = at, at+key.Counters
	}
	for pair := range slices.Chunk(record[at*ir.WordSize:], pairBytes) {
		if len(pair) < pairBytes {
			return 0, errDamaged
		}
		if word(pair) == 0 {
			continue
		}
		counter, callee := word(pair)>>32, word(pair)&math.MaxUint32
		following, _ := slices.BinarySearch(firsts, int(counter))
		if following == 0 || counter >= uint64(at) || callee >= uint64(len(d.Procs)) {
			return 0, errDamaged
		}
		p.procs[d.Procs[following-1]].addCallee(int(counter)-firsts[following-1], d.Procs[callee], word(pair[ir.WordSize:]))
	}
	return len(record), nil
}

func (p *Profile) countsOf(key procKey) *counts {
	if p.procs[key] == nil {
		p.procs[key] = &counts{counters: make([]float64, key.Counters), callees: map[int]map[procKey]float64{}}
		p.names[key.Name] = true
	}
	return p.procs[key]
}

func (c *counts) addCallee(counter int, callee procKey, times uint64) {
	if c.callees[counter] == nil {
		c.callees[counter] = map[procKey]float64{}
	}
	c.callees[counter][callee] += float64(times)
}
