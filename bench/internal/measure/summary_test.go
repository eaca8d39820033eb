package measure

import (
	"math"
	"strings"
	"testing"
)

func TestSummary(t *testing.T) {
	var out strings.Builder
	table := NewSummary(&out, "program", Figure("time", 1), Gain("speed"), Overhead("memory"), Gain("absent"))
	table.Row("first", 1, 0.5, 1, math.NaN())
	table.Row("failed")
	table.Row("second", 2, 8, 9, math.NaN())
	table.Finish()
	const want = `
| program                |    time |   speed |  memory |  absent |
| ---------------------- | ------: | ------: | ------: | ------: |
| first                  |     1.0 |    0.50 |    1.00 |       - |
| failed                 |         |         |         |         |
| second                 |     2.0 |    8.00 |    9.00 |       - |
| geometric mean         |         |    2.00 |    3.00 |         |
| worst                  |         |    0.50 |    9.00 |         |
`
	if out.String() != want {
		t.Errorf("got:%swant:%s", &out, want)
	}
}
