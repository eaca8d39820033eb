package abi

import (
	"strconv"

	"github.com/cmmc/cmmc/internal/ir"
)

// Port is a place through which a call passes a value, such as "the second integer". It names no
// machine register: only instruction selection asks a convention for that.
type Port uint8

// The ports that are not numbered. [NumberedPort] gives the others.
const (
	TargetPort        Port = iota // where the call goes
	SpLimPort                     // the global register
	HpPort                        // the global register
	ResultAddressPort             // where a C function is to store a result in memory
	FloatCountPort                // how many floats a C call passes in registers
	KeepPort                      // none: the operand is a pointer that stays a root until the call returns

	firstIntPort   Port = 32
	firstFloatPort Port = 64

	NumPorts      = 96
	NoPort   Port = 255 // the value takes a word of the stack
)

var portNames = [...]string{
	TargetPort: "target", SpLimPort: "SpLim", HpPort: "Hp", ResultAddressPort: "resultaddress", FloatCountPort: "floats",
	KeepPort: "keep",
}

// NumberedPort is the port of the value of a class that comes after index others of that class.
func NumberedPort(class Class, index int) Port {
	if class == Float {
		return firstFloatPort + Port(index)
	}
	return firstIntPort + Port(index)
}

// GlobalPort is the port of SpLim, Hp or an argument register of Cmm.
func GlobalPort(g ir.Reg) Port {
	switch {
	case g == ir.SpLim:
		return SpLimPort
	case g == ir.Hp:
		return HpPort
	case g.Type() == ir.F64:
		return NumberedPort(Float, int(g-ir.D1))
	case g.Type() == ir.F32:
		return NumberedPort(Float, int(g-ir.F1))
	}
	return NumberedPort(Int, int(g-ir.R1))
}

// Class gives the register file that holds the port's value.
func (p Port) Class() Class {
	if p >= firstFloatPort {
		return Float
	}
	return Int
}

// IntegerNumber is the position of a numbered port among those of the integers. It fails for any other.
func (p Port) IntegerNumber() (number int, ok bool) {
	return p.index(), firstIntPort <= p && p < firstFloatPort
}

// index is the position of a numbered port among those of its class.
func (p Port) index() int { return int(p - NumberedPort(p.Class(), 0)) }

// String names the numbered ports of every convention as Cmm does its own: R1, R2, D1 and so on.
func (p Port) String() string {
	switch {
	case int(p) < len(portNames):
		return portNames[p]
	case p < firstIntPort:
		return ""
	case p.Class() == Float:
		return "D" + strconv.Itoa(p.index()+1)
	}
	return "R" + strconv.Itoa(p.index()+1)
}

// Locate returns the register of a port under a convention, or NoReg for the target.
func (r *Registers) Locate(convention *Convention, p Port) Reg {
	switch p {
	case TargetPort:
		return NoReg
	case SpLimPort:
		return r.SpLim
	case HpPort:
		return r.Hp
	case ResultAddressPort:
		return r.CResultAddress
	case FloatCountPort:
		return r.CFloatCount
	}
	return convention[p.Class()][p.index()]
}
