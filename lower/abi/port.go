package abi

import (
	"slices"
	"strconv"
	"strings"

	"github.com/cmmc/cmmc/internal/ir"
)

// Port names a value that a call passes or receives, such as "the second integer". It says nothing of
// where that travels until conventions are lowered. From then on no port is of the stack, and a
// numbered one indexes the registers of its convention.
type Port uint32

// A port has its kind in the low bits, and its index among those of that kind above them.
type portKind uint8

const (
	namedPort portKind = iota
	intPort
	floatPort
	memoryPort // a word of a struct that C copies to the stack
	numPortKinds

	portKindBits = 2
)

// The ports that are not numbered. [NumberedPort] gives the others.
const (
	TargetPort        Port = iota << portKindBits // where the call goes
	SpLimPort                                     // the global register
	HpPort                                        // the global register
	ResultAddressPort                             // where a C function is to store a result in memory
	FloatCountPort                                // how many floats a C call passes in registers; lowering adds it
	KeepPort                                      // none: the operand is a pointer that stays a root until the call returns
)

var (
	portNames    = []string{"target", "SpLim", "Hp", "resultaddress", "floats", "keep"}
	portPrefixes = [numPortKinds]string{intPort: "R", floatPort: "D", memoryPort: "M"}
	classPorts   = [NumClasses]portKind{Int: intPort, Float: floatPort}
)

func makePort(kind portKind, index int) Port { return Port(index)<<portKindBits | Port(kind) }

func (p Port) kind() portKind { return portKind(p & (1<<portKindBits - 1)) }

// Index counts the ports of p's kind that come before it.
func (p Port) Index() int { return int(p >> portKindBits) }

// IsNumbered reports whether p is that of an argument or a result, which a convention places.
func (p Port) IsNumbered() bool { return p.kind() != namedPort }

// IntegerNumber is the Index of a port such as R1. It fails for any other.
func (p Port) IntegerNumber() (number int, ok bool) { return p.Index(), p.kind() == intPort }

// InMemory reports whether p is a word of a struct that C copies to the stack. It may be of any class.
func (p Port) InMemory() bool { return p.kind() == memoryPort }

// Class gives the register file that holds the port's value.
func (p Port) Class() Class {
	if p.kind() == floatPort {
		return Float
	}
	return Int
}

// NumberedPort is the port of the value of a class that comes after index others of that class.
func NumberedPort(class Class, index int) Port { return makePort(classPorts[class], index) }

// GlobalPort is the port of SpLim, Hp or an argument register of Cmm.
func GlobalPort(g ir.Reg) Port {
	switch g {
	case ir.SpLim:
		return SpLimPort
	case ir.Hp:
		return HpPort
	default:
		return NumberedPort(g.Type().Class(), g.ArgIndex())
	}
}

// Numbering hands out the ports of a list of arguments or results.
type Numbering struct{ counts [numPortKinds]int }

// Next gives the port of the next value. Only C has places other than InOrder.
func (n *Numbering) Next(t ir.Type, place ir.Place) Port {
	kind := classPorts[t.Class()]
	switch place {
	case ir.ResultAddress:
		return ResultAddressPort
	case ir.OnStack:
		kind = memoryPort
	}
	port := makePort(kind, n.counts[kind])
	n.counts[kind]++
	return port
}

// AppendPorts appends the ports of p's parameters, or of the results of one of its calls.
func AppendPorts(ports []Port, p *ir.Proc, locals []ir.LocalID, places []ir.Place) []Port {
	var numbering Numbering
	for i, local := range locals {
		ports = append(ports, numbering.Next(p.Locals[local].Type, ir.PlaceAt(places, i)))
	}
	return ports
}

// Place gives the location of a numbered port, as the next of its list.
func (p Port) Place(list *ir.Assigner) ir.Location {
	if p.InMemory() {
		return list.NextOnStack()
	}
	return list.Nth(p.Class(), p.Index())
}

// PortMap maps numbered ports to their locations.
type PortMap struct{ byKind [numPortKinds][]ir.Location }

// Fill places a whole list of ports, as [Numbering] gave them.
func (m *PortMap) Fill(ports []Port, list *ir.Assigner) {
	for kind := range m.byKind {
		m.byKind[kind] = m.byKind[kind][:0]
	}
	for _, p := range ports {
		if p.IsNumbered() {
			m.byKind[p.kind()] = append(m.byKind[p.kind()], p.Place(list))
		}
	}
}

// Find gives the location of a port, if it was in the list.
func (m *PortMap) Find(p Port) (ir.Location, bool) {
	locations := m.byKind[p.kind()]
	if p.Index() >= len(locations) {
		return ir.Location{}, false
	}
	return locations[p.Index()], true
}

// String names the numbered ports of every convention as Cmm does its registers: R1, R2, D1 and so on.
func (p Port) String() string {
	if !p.IsNumbered() {
		return portNames[p.Index()]
	}
	return portPrefixes[p.kind()] + strconv.Itoa(p.Index()+1)
}

// ParsePort reads what String writes.
func ParsePort(name string) (Port, bool) {
	if index := slices.Index(portNames, name); index >= 0 {
		return makePort(namedPort, index), true
	}
	prefix := strings.TrimRight(name, "0123456789")
	kind := slices.Index(portPrefixes[:], prefix)
	number, err := strconv.ParseUint(name[len(prefix):], 10, 32-portKindBits)
	if prefix == "" || kind < 0 || err != nil || number == 0 {
		return 0, false
	}
	return makePort(portKind(kind), int(number-1)), true
}

// Locate returns the register of a lowered port under a convention, or NoReg for the target.
func (r *Registers) Locate(convention *Convention, p Port) Reg {
	switch p {
	case TargetPort:
		return NoReg
	case SpLimPort:
		return r.SpLim
	case HpPort:
		return r.Hp
	case ResultAddressPort:
		return r.C.ResultAddress
	case FloatCountPort:
		return r.C.FloatCount
	}
	return convention.Regs[p.Class()][p.Index()]
}
