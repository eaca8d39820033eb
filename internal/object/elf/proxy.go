package elf

import (
	"debug/elf"

	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/internal/round"
	"github.com/cmmc/cmmc/internal/wire"
)

// Proxy is a shared library that stands for an image which was mapped without ld.so. Through it,
// ld.so binds other libraries to the image's symbols.
type Proxy struct {
	Platform  *object.Platform
	Needed    []string
	Names     []string  // that it defines
	Addresses []uintptr // of Names
	// Constructor is the address of a C function that runs once the needed libraries are relocated,
	// and before their own constructors.
	Constructor uintptr
	// Forwarded are addresses of C functions with no arguments on the stack. For each, the proxy has
	// a function that calls it, at ForwarderOffset. That is for dlsym, which asks who its caller is.
	Forwarded []uintptr
}

const (
	proxySegments = 4
	forwarderSize = object.MaxForwarder + 8
)

// ForwarderOffset is where the function for Proxy.Forwarded[i] lies in the library.
func ForwarderOffset(i int) uintptr {
	return uintptr(elfHeaderSize + proxySegments*segmentHeaderSize + i*forwarderSize)
}

// File returns the library as an ELF file.
func (p *Proxy) File() []byte {
	f := newWriter(&object.Object{Platform: p.Platform}, proxySegments, 0)
	forwarder := p.Platform.Arch.Forwarder().Code
	for i, function := range p.Forwarded {
		f.padTo(int64(ForwarderOffset(i)))
		f.out = wire.Append64(append(f.out, forwarder...), int64(function))
	}
	var entries []int64
	names, symbols := stringTable{0}, make([]byte, symbolSize)
	for _, name := range p.Needed {
		entries = append(entries, int64(elf.DT_NEEDED), int64(names.add(name)))
	}
	for i, name := range p.Names {
		info := elf.ST_INFO(elf.STB_GLOBAL, elf.STT_NOTYPE)
		symbols = appendSymbol(symbols, names.add(name), info, int(elf.SHN_ABS), int64(p.Addresses[i]), 0)
	}
	addTable := func(tag elf.DynTag, contents []byte) {
		f.padTo(round.Up(f.end(), 8))
		entries = append(entries, int64(tag), f.end())
		f.out = append(f.out, contents...)
	}
	addTable(elf.DT_STRTAB, names)
	addTable(elf.DT_SYMTAB, symbols)
	addTable(elf.DT_HASH, appendHashTable(nil, 1, p.Names))
	addTable(elf.DT_INIT_ARRAY, wire.Append64(nil, int64(p.Constructor)))
	entries = append(entries, int64(elf.DT_STRSZ), int64(len(names)), int64(elf.DT_SYMENT), symbolSize,
		int64(elf.DT_INIT_ARRAYSZ), 8, int64(elf.DT_FLAGS_1), int64(elf.DF_1_INITFIRST), int64(elf.DT_NULL), 0)

	page, start, size := p.Platform.OS.PageSize, f.end(), 8*int64(len(entries))
	f.out = wire.Append64(f.out, entries...)
	f.segments = []elfSegment{
		{elf.PT_LOAD, elf.PF_R | elf.PF_X, 0, 0, start, start, page},
		{elf.PT_LOAD, elf.PF_R | elf.PF_W, start, start + page, size, size, page},
		{elf.PT_DYNAMIC, elf.PF_R | elf.PF_W, start, start + page, size, size, 8},
		{kind: elf.PT_GNU_STACK, flags: elf.PF_R | elf.PF_W, align: 16},
	}
	return f.finish(elf.ET_DYN, 0)
}
