package interp

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// conversion matches the flags, the width, the precision, the size and the letter of one of printf's.
var conversion = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`%([-+ #0]*)(\*|\d*)(\.\*|\.\d*|)(hh|h|ll|l|z|j|t|)(.?)`)
})

// format takes a format of printf's and its arguments. Go's verbs differ from C's only in their defaults and corners.
func (c *cCall) format() []byte {
	return conversion().ReplaceAllFunc(c.text(), func(written []byte) []byte {
		parts := conversion().FindStringSubmatch(string(written))
		flags, width, precision, size, letter := parts[1], parts[2], parts[3], parts[4], parts[5]
		if width == "*" {
			width = strconv.Itoa(int(int32(c.word()))) // its sign is a flag
		}
		if precision == ".*" {
			precision = "." + strconv.Itoa(int(int32(c.word())))
		}
		if strings.HasPrefix(precision, ".-") {
			precision = ""
		}
		unused := 64 - cmp.Or(map[string]int{"hh": 8, "h": 16, "": 32}[size], 64)
		switch letter {
		case "%":
			return []byte("%")
		case "d", "i":
			return fmt.Appendf(nil, "%"+flags+width+precision+"d", int64(c.word()<<unused)>>unused)
		case "u", "x", "X", "o":
			n := c.word() << unused >> unused
			return fmt.Appendf(nil, "%"+unsignedFlags(flags, n)+width+precision+strings.Replace(letter, "u", "d", 1), n)
		case "p":
			return pad(flags+width, fmt.Sprintf("%#x", c.word()))
		case "c":
			return pad(flags+width, string([]byte{byte(c.word())}))
		case "s":
			limit, err := strconv.ParseUint("0"+strings.TrimPrefix(precision, "."), 10, 64)
			if precision == "" || err != nil {
				limit = math.MaxUint64
			}
			return pad(flags+width, string(c.textAt(c.word(), limit)))
		case "f", "F", "e", "E", "g", "G":
			return formatFloat(flags+width, cmp.Or(precision, ".6"), letter, c.double())
		}
		panic(otherFault(fmt.Sprintf("here the interpreter's printf lacks the conversion %q", written)))
	})
}

func unsignedFlags(flags string, n uint64) string {
	if n == 0 {
		flags = strings.ReplaceAll(flags, "#", "")
	}
	return strings.NewReplacer("+", "", " ", "").Replace(flags)
}

// pad counts bytes, where Go would count characters.
func pad(flagsAndWidth, text string) []byte {
	width, _ := strconv.Atoi(strings.TrimLeft(flagsAndWidth, "-+ #0")) // 0 if there is none
	spaces := strings.Repeat(" ", max(width-len(text), 0))
	if strings.Contains(flagsAndWidth, "-") {
		return []byte(text + spaces)
	}
	return []byte(spaces + text)
}

func formatFloat(flagsAndWidth, precision, letter string, x float64) []byte {
	if !math.IsNaN(x) && !math.IsInf(x, 0) {
		if precision == "." || precision == ".0" {
			precision = map[bool]string{true: ".1", false: ".0"}[letter == "g" || letter == "G"]
		}
		return fmt.Appendf(nil, "%"+flagsAndWidth+precision+letter, x)
	}
	text := "inf"
	if math.IsNaN(x) {
		text = "nan"
	}
	if math.Signbit(x) {
		text = "-" + text
	} else if strings.Contains(flagsAndWidth, "+") {
		text = "+" + text
	}
	if letter == strings.ToUpper(letter) {
		text = strings.ToUpper(text)
	}
	return pad(flagsAndWidth, text)
}
