package code

import (
	"strconv"

	"github.com/cmmc/cmmc/cmm"
)

// AppendNumber writes an immediate for a listing: in decimal if it is small, else in hexadecimal.
func AppendNumber(text []byte, k int64) []byte {
	if -1<<24 < k && k < 1<<24 {
		return strconv.AppendInt(text, k, 10)
	}
	if k < 0 && k == int64(int32(k)) {
		text, k = append(text, '-'), -k
	}
	return strconv.AppendUint(append(text, "0x"...), uint64(k), 16)
}

// AppendSymbol writes the address of a symbol plus an offset for a listing.
func (b *Buffer) AppendSymbol(text []byte, symbol cmm.SymbolID, offset int32) []byte {
	text = append(text, Reference(b.Symbols[symbol].Name, symbol)...)
	if offset > 0 {
		text = append(text, '+')
	}
	if offset != 0 {
		text = strconv.AppendInt(text, int64(offset), 10)
	}
	return text
}
