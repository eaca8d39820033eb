package amd64

import "github.com/cmmc/cmmc/lower/cost"

// costs are round figures for recent processors of AMD and Intel.
var costs = cost.Model{
	Width:         4,
	Misprediction: 16,

	Branch:       2,
	Select:       2,
	FloatSelect:  4,
	MixedSelect:  8,
	IndirectCall: 20,

	Load:        cost.Operation{Slots: 1, Latency: 5},
	Multiply:    cost.Operation{Slots: 2, Latency: 3},
	Divide:      cost.Operation{Slots: 24, Latency: 16},
	Float:       cost.Operation{Slots: 2, Latency: 4},
	FloatDivide: cost.Operation{Slots: 24, Latency: 13},
	Convert:     cost.Operation{Slots: 5, Latency: 8},
}
