package main

import (
	"fmt"
	"slices"
	"strings"
)

// makeRules says that target depends on the files and headers. Each header also gets an empty rule,
// so that Make goes on after one is deleted.
func makeRules(target string, files, headers []string) ([]byte, error) {
	files = slices.DeleteFunc(slices.Clone(files), func(f string) bool { return f == "-" })
	paths := slices.Concat([]string{target}, files, headers)
	escape := strings.NewReplacer(" ", `\ `, "\t", "\\\t", "#", `\#`, ":", `\:`, "$", "$$")
	for i, path := range paths {
		if strings.ContainsAny(path, "\n\r;=|\\") {
			return nil, fmt.Errorf("a rule for Make cannot name %q", path)
		}
		paths[i] = escape.Replace(path)
	}
	asTarget := strings.NewReplacer("%", `\%`).Replace // or the rule would be a pattern
	rules := fmt.Appendf(nil, "%s: %s\n", asTarget(paths[0]), strings.Join(paths[1:], " \\\n  "))
	for _, header := range paths[len(paths)-len(headers):] {
		rules = fmt.Appendf(rules, "%s:\n", asTarget(header))
	}
	return rules, nil
}
