package measure

import (
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Mebibytes formats peak memory for a table.
func (c Cost) Mebibytes() string { return strconv.FormatInt(c.Memory>>20, 10) }

// Ratio formats a over b for a table.
func Ratio[T ~int64](a, b T) string { return Number(float64(a)/float64(b), 2) }

// Number formats a figure for a table, or a dash if it is NaN.
func Number(value float64, decimals int) string {
	if math.IsNaN(value) {
		return "-"
	}
	return fmt.Sprintf("%.*f", decimals, value)
}

// Table prints Markdown, a row at a time, with the first column to the left and others to the right.
type Table struct {
	out    io.Writer
	widths []int
}

// NewTable prints the headings.
func NewTable(out io.Writer, headings ...string) *Table {
	t := &Table{out: out}
	rules := make([]string, len(headings))
	for i, heading := range headings {
		width, end := max(utf8.RuneCountInString(heading), 7), ":"
		if i == 0 {
			width, end = max(width, 22), "-"
		}
		t.widths = append(t.widths, width)
		rules[i] = strings.Repeat("-", width-1) + end
	}
	fmt.Fprintln(out)
	t.Row(headings...)
	t.Row(rules...)
	return t
}

// Row prints a row; cells left out at its end are empty.
func (t *Table) Row(cells ...string) {
	cells = append(cells, make([]string, len(t.widths)-len(cells))...)
	fmt.Fprintf(t.out, "| %-*s |", t.widths[0], cells[0])
	for i := 1; i < len(cells); i++ {
		fmt.Fprintf(t.out, " %*s |", t.widths[i], cells[i])
	}
	fmt.Fprintln(t.out)
}
