package ir

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// excerptReach is how many bytes of a long line are shown on each side of the caret.
const excerptReach = 120

// The terminal's codes for the parts of a diagnostic.
const (
	styleBold  = "1"
	styleError = "1;31"
	styleNote  = "1;36"
	styleCaret = "1;32"
)

// Text renders each diagnostic as `file:line:column: error: text`, then the line and a caret.
// With colour it uses a terminal's escape codes.
func (ds Diagnostics) Text(colour bool) string {
	w := diagnosticWriter{colour: colour}
	for i := range ds {
		w.diagnostic(&ds[i])
	}
	return w.String()
}

// WriteJSON writes the diagnostics as one JSON array and a newline.
func (ds Diagnostics) WriteJSON(w io.Writer) error {
	return json.NewEncoder(w).Encode(append([]Diagnostic{}, ds...))
}

type diagnosticWriter struct {
	strings.Builder
	colour   bool
	includes []Position // the last chain shown
}

func (w *diagnosticWriter) diagnostic(d *Diagnostic) {
	style := styleNote
	if d.Severity == SeverityError {
		style = styleError
		if !slices.Equal(w.includes, d.IncludedFrom) {
			for _, at := range d.IncludedFrom {
				fmt.Fprintf(w, "In file included from %s:%d:\n", printable(at.File), at.Line)
			}
		}
		w.includes = d.IncludedFrom
	}
	lines := strings.Split(d.Message, "\n")
	for i := range lines {
		lines[i] = printable(lines[i])
	}
	fmt.Fprintf(w, "%s %s %s\n", w.styled(styleBold, printable(d.location())+":"),
		w.styled(style, string(d.Severity)+":"), w.styled(styleBold, strings.Join(lines, "\n  ")))
	if d.SourceLine != "" && d.Column > 0 {
		w.excerpt(d.SourceLine, min(d.Column-1, len(d.SourceLine)))
	}
	for i := range d.Notes {
		w.diagnostic(&d.Notes[i])
	}
}

func (w *diagnosticWriter) excerpt(line string, offset int) {
	before, after := line[:offset], line[offset:]
	if len(before) > excerptReach {
		before = "..." + strings.ToValidUTF8(before[len(before)-excerptReach:], "")
	}
	if len(after) > excerptReach {
		after = strings.ToValidUTF8(after[:excerptReach], "") + "..."
	}
	before = printable(before)
	fmt.Fprintf(w, "%s%s\n%s%s\n", before, printable(after), blankOut(before), w.styled(styleCaret, "^"))
}

func (w *diagnosticWriter) styled(style, text string) string {
	if !w.colour {
		return text
	}
	return "\x1b[" + style + "m" + text + "\x1b[0m"
}

// printable spells out what a terminal would obey or could not show.
func printable(text string) string {
	var b strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&b, "<%02X>", text[0])
		case r == '\t' || unicode.IsGraphic(r):
			b.WriteRune(r)
		default:
			fmt.Fprintf(&b, "<U+%04X>", r)
		}
		text = text[size:]
	}
	return b.String()
}

// blankOut returns white space that is as wide on a terminal as text.
func blankOut(text string) string {
	var b strings.Builder
	for _, r := range text {
		switch {
		case r == '\t':
			b.WriteByte('\t')
		case unicode.In(r, unicode.Mn, unicode.Me):
		case unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul):
			b.WriteString("  ")
		default:
			b.WriteByte(' ')
		}
	}
	return b.String()
}
