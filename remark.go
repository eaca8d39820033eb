package cmmc

import (
	"fmt"

	"github.com/cmmc/cmmc/cmm"
)

// Remark says what the optimiser did at a loop or a call, or why it did not.
type Remark struct {
	Position  cmm.Position   // of the call, or of the test that ends the loop
	Procedure string         // whose machine code it concerns
	InlinedAt []cmm.Position // the calls that brought the code into Procedure, the innermost first
	Topic     string         // one word, such as "inlined", "vectorised", "unrolled" or "hoisted"
	Done      bool
	Text      string // for people; the wording may change
}

// String gives the line that the flag --remarks prints.
func (r Remark) String() string {
	where := "in " + r.Procedure
	for _, call := range r.InlinedAt {
		where += ", inlined at " + call.String()
	}
	return fmt.Sprintf("%s: remark: %s (%s)", r.Position, r.Text, where)
}
