package arm64

import "github.com/cmmc/cmmc/lower/cost"

// costs are round figures for Arm's Neoverse processors.
var costs = cost.Model{
	Width:         4,
	Misprediction: 12,

	Branch:       2,
	Select:       1,
	FloatSelect:  1,
	MixedSelect:  2,
	IndirectCall: 8,

	Load:        cost.Operation{Slots: 1, Latency: 4},
	Multiply:    cost.Operation{Slots: 2, Latency: 3},
	Divide:      cost.Operation{Slots: 32, Latency: 12},
	Float:       cost.Operation{Slots: 2, Latency: 3},
	FloatDivide: cost.Operation{Slots: 24, Latency: 12},
	Convert:     cost.Operation{Slots: 3, Latency: 6},
}
