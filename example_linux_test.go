package cmmc_test

import (
	"fmt"

	"github.com/cmmc/cmmc"
)

// A service can compile when it is built, embed the object, and only load it when it starts.
func ExampleLoadObject() {
	file := must(cmmc.Object(must(cmmc.Parse(nil, cmmc.Source{Name: "even.cmm", Text: `
		is_even(bits32 n) { return (n & 1 == 0); }`})), nil))

	module := must(cmmc.LoadObject(file, nil))
	defer module.Close()
	isEven := must(cmmc.Lookup[func(int32) bool](module, "is_even"))
	fmt.Println(isEven(6), isEven(7))
	// Output: true false
}
