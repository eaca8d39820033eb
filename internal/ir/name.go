package ir

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/cmmc/cmmc/internal/spelling"
)

// InfoSuffix ends the symbol of a procedure that has an info table.
const InfoSuffix = "_info"

// reservedWords are the words, besides registers, that cannot be names.
var reservedWords = func() map[string]bool {
	words := map[string]bool{}
	for word := range strings.FieldsSeq(`bits8 bits16 bits32 bits64 bits128 bits256 bits512 b8 b16 b32 b64 b128 b256 b512
		vec128 vec256 vec512 float32 float64 f32 f64 gcptr section import export if else goto switch case default call jump return
		foreign prim push reserve unwind CLOSURE INFO_TABLE INFO_TABLE_RET INFO_TABLE_FUN
		INFO_TABLE_CONSTR INFO_TABLE_SELECTOR SIZEOF_StgHeader SIZEOF_StgInfoTable`) {
		words[word] = true
	}
	for _, t := range VectorTypes() {
		words[t.String()] = true
	}
	return words
}()

// NameRune keeps a character that a name may hold, and turns any other into an underscore.
func NameRune(r rune) rune {
	if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '.' || r == '$' || r == '@' {
		return r
	}
	return '_'
}

// IsName reports whether text can write name as it is.
func IsName(name string) bool {
	if name == "" || '0' <= name[0] && name[0] <= '9' || strings.Map(NameRune, name) != name || reservedWords[name] {
		return false
	}
	return !slices.Contains(regNames[:], name) && !spelling.LikeRegister(name)
}

// Namespace hands out distinct names.
type Namespace struct {
	Taken map[string]int // how many variants of each were tried
	outer *Namespace
}

func (n *Namespace) has(name string) bool {
	return n != nil && (n.Taken[name] > 0 || n.outer.has(name))
}

// Claim returns an unused name like wanted, or like fallback if that is empty, and then suffix.
func (n *Namespace) Claim(wanted, fallback, suffix string) string {
	stem := strings.Map(NameRune, cmp.Or(wanted, fallback))
	if !IsName(stem) {
		stem = "_" + stem
	}
	name := stem + suffix
	for unnamed := wanted == ""; unnamed || n.has(name); unnamed = false {
		n.Taken[stem+"#"]++
		name = stem + "$" + strconv.Itoa(n.Taken[stem+"#"]) + suffix
	}
	n.Taken[name]++
	return name
}

// IsDisplayName reports whether text is fit to show to people as a name.
func IsDisplayName(text string) bool {
	return text != "" && utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl)
}

// BadDisplayName is the error for a text that is not.
const BadDisplayName = "a display name must be UTF-8 text with no control characters, and not empty"
