package explain

import "strings"

// lastLineOf returns the index of the line on which a statement ends, given the lines from its first on and
// the byte at which it starts. The use of a macro ends with its arguments.
func lastLineOf(lines []string, start int, isMacro bool) int {
	const mostLines = 1000
	depth, inComment := 0, false
	for n, line := range lines[:min(len(lines), mostLines)] {
		for i := start; i < len(line); i++ {
			switch rest := line[i:]; {
			case inComment && strings.HasPrefix(rest, "*/"), !inComment && strings.HasPrefix(rest, "/*"):
				inComment = !inComment
				i++
			case inComment:
			case strings.HasPrefix(rest, "//"):
				i = len(line)
			case strings.HasPrefix(rest, "::"):
				i++
			case rest[0] == '"':
				i = endOfString(line, i)
			case rest[0] == '(' || rest[0] == '[':
				depth++
			case rest[0] == ')' || rest[0] == ']':
				depth--
			case depth <= 0 && strings.IndexByte(";:{}", rest[0]) >= 0:
				return n
			}
		}
		if isMacro && depth <= 0 && !inComment && !endsInOperator(line) {
			return n
		}
		start = 0
	}
	return 0
}

func endOfString(line string, open int) int {
	i := open + 1
	for ; i < len(line) && line[i] != '"'; i++ {
		if line[i] == '\\' {
			i++
		}
	}
	return i
}

func endsInOperator(line string) bool {
	code, _, _ := strings.Cut(line, "//")
	code = strings.TrimSpace(code)
	return code != "" && strings.IndexByte("=+-*%&|^<>,", code[len(code)-1]) >= 0
}
