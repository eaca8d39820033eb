package measure

import (
	"io"
	"math"
	"slices"
)

// Column describes one column of a Summary.
type Column struct {
	heading  string
	decimals int
	worst    func([]float64) float64 // nil if the column is not summarised
}

// Figure is a column of plain measurements, which have no mean.
func Figure(heading string, decimals int) Column { return Column{heading, decimals, nil} }

// Gain is a column of ratios of which the least is the worst.
func Gain(heading string) Column { return Column{heading, 2, slices.Min[[]float64]} }

// Overhead is a column of ratios of which the greatest is the worst.
func Overhead(heading string) Column { return Column{heading, 2, slices.Max[[]float64]} }

// Summary is a table of numbers that ends with the geometric mean and the worst of each ratio.
// A NaN is printed as a dash, and is left out of both.
type Summary struct {
	table   *Table
	columns []Column
	values  [][]float64 // by column
}

// NewSummary prints the headings.
func NewSummary(out io.Writer, title string, columns ...Column) *Summary {
	headings := []string{title}
	for _, column := range columns {
		headings = append(headings, column.heading)
	}
	return &Summary{NewTable(out, headings...), columns, make([][]float64, len(columns))}
}

// Row prints a value for each column, or none for a program that failed.
func (s *Summary) Row(name string, values ...float64) {
	cells := []string{name}
	for i, value := range values {
		cells = append(cells, Number(value, s.columns[i].decimals))
		if !math.IsNaN(value) {
			s.values[i] = append(s.values[i], value)
		}
	}
	s.table.Row(cells...)
}

// Finish prints the last two rows.
func (s *Summary) Finish() {
	means, worsts := []string{"geometric mean"}, []string{"worst"}
	for i, column := range s.columns {
		var mean, worst string
		if values := s.values[i]; column.worst != nil && len(values) > 0 {
			mean, worst = Number(GeometricMean(values), column.decimals), Number(column.worst(values), column.decimals)
		}
		means, worsts = append(means, mean), append(worsts, worst)
	}
	s.table.Row(means...)
	s.table.Row(worsts...)
}
