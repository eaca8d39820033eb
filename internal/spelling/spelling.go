// Package spelling helps to word diagnostics: what a name looks like, what a misspelt one was meant
// to be, and plurals.
package spelling

import (
	"fmt"
	"iter"
	"strings"
)

// maxSuggestedLength keeps the search for a misspelt name cheap.
const maxSuggestedLength = 64

// DidYouMean returns "; did you mean 'x'?" for the candidate that is nearest to name, to end a
// message with, or "" if none is near enough to be a misspelling of it.
func DidYouMean(name string, candidates iter.Seq[string]) string {
	if len(name) > maxSuggestedLength {
		return ""
	}
	lower := strings.ToLower(name)
	best, bestDistance := "", min((len(name)+1)/3, 3)
	for candidate := range candidates {
		if candidate == name || candidate == "" || max(len(candidate)-len(name), len(name)-len(candidate)) > bestDistance {
			continue
		}
		distance := editDistance(lower, strings.ToLower(candidate))
		if distance < bestDistance || distance == bestDistance && (best == "" || candidate < best) {
			best, bestDistance = candidate, distance
		}
	}
	if best == "" {
		return ""
	}
	return "; did you mean '" + best + "'?"
}

// editDistance counts the insertions, deletions, changes and swaps of neighbours from a to b.
func editDistance(a, b string) int {
	n := len(b) + 1
	rows := make([]int, 3*n)
	older, previous, row := rows[:n], rows[n:2*n], rows[2*n:]
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, previous, row = previous, row, older
		row[0] = i + 1
		for j := range len(b) {
			change := previous[j]
			if a[i] != b[j] {
				change++
			}
			row[j+1] = min(change, previous[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}

// LikeRegister reports whether a name is spelt as a numbered register is, whether or not there is one.
func LikeRegister(name string) bool {
	return len(name) > 1 && strings.IndexByte("RPFDL", name[0]) >= 0 && strings.TrimLeft(name[1:], "0123456789") == ""
}

// Count gives a number of things in words, such as "no results" or "1 argument".
func Count(n int, noun string) string {
	switch n {
	case 0:
		return "no " + noun + "s"
	case 1:
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
