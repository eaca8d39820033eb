package main

import (
	"bytes"
	"debug/elf"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"unsafe"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/internal/syntax"
)

// parse reads the sources among paths, and adds the object files to the options.
func (s *settings) parse(paths []string) (*cmm.Module, error) {
	var sources []cmmc.Source
	prepareHeap(totalSize(paths))
	for _, path := range paths {
		if filepath.Ext(path) == ".o" {
			s.Objects = append(s.Objects, path)
			continue
		}
		source, err := readSource(path)
		if err != nil {
			return nil, err
		}
		sources = append(sources, source)
	}
	return cmmc.Parse(&s.Options, sources...)
}

// totalSize leaves out the files that it cannot measure.
func totalSize(paths []string) (size int64) {
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			size += info.Size()
		}
	}
	return size
}

// readSource reads a file, or standard input for "-".
func readSource(path string) (cmmc.Source, error) {
	file, name := os.Stdin, "<stdin>"
	if path != "-" {
		var err error
		if file, err = os.Open(path); err != nil {
			return cmmc.Source{}, err
		}
		defer func() { _ = file.Close() }() // it was only read
		name = path
	}
	var buffer bytes.Buffer
	if info, err := file.Stat(); err == nil && info.Size() > syntax.MaxFileSize {
		return cmmc.Source{}, fmt.Errorf("%s is larger than %d bytes", name, syntax.MaxFileSize)
	} else if err == nil {
		buffer.Grow(int(info.Size()) + bytes.MinRead)
	}
	_, err := buffer.ReadFrom(io.LimitReader(file, syntax.MaxFileSize+1))
	text := unsafe.String(unsafe.SliceData(buffer.Bytes()), buffer.Len()) // nothing writes there again
	if strings.HasPrefix(text, elf.ELFMAG) {
		return cmmc.Source{}, fmt.Errorf("%s is machine code, not Cmm; an object's name ends in .o, and a library follows -l", name)
	}
	return cmmc.Source{Name: name, Text: text}, err
}
