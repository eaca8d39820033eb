package callgraph

import "github.com/cmmc/cmmc/internal/libc"

// Summary is all that a call may do, as its caller can tell. The zero Summary does nothing but compute.
type Summary struct {
	Effects Effects
	// The blocks of data that it reads and writes at constant addresses.
	ReadData, WrittenData DataSet
	// The arguments from which it computes an address to read or to write, those that it may leave in
	// memory or a register, and those from which it computes a result.
	Read, Written, Captured, Returned ArgSet
}

// Effects is a set of things that a call may do.
type Effects uint32

// The effects.
const (
	// These two are through a pointer that does not come from the arguments alone.
	ReadsAnywhere Effects = 1 << iota
	WritesAnywhere
	// These two are of a known place that a pointer may also reach: errno, or data that is not hidden.
	ReadsExposed
	WritesExposed

	Synchronises // it has an atomic, a fence or a system call, across which no access may move
	Safepoint    // the collector or another of the runtime's threads may run, or the stack may be seen
	MayTrap      // or fault. An overflow of the stack counts only in a recursion
	MayNotReturn // it has a loop or a recursion, or may exit or jump away
	Allocates    // it changes the state of malloc
	UsesRegisters
	FollowsRounding
	ChangesRounding

	// callsAddressTaken says that any procedure whose address is taken may run.
	callsAddressTaken

	allEffects = callsAddressTaken<<1 - 1
	// cEffects are those of a C function that is sure not to call the program.
	cEffects = allEffects &^ (Safepoint | callsAddressTaken)
)

// DataSet is a set of blocks of data. Blocks whose numbers differ by a multiple of 64 count as one.
type DataSet uint64

const allData = ^DataSet(0)

// ArgSet is a set of arguments, which are numbered from 0 with floats not counted. Those from 31 on
// count as one.
type ArgSet uint32

const allArgs = ^ArgSet(0)

func argument(i int) ArgSet { return 1 << min(i, 31) }

// Has reports whether s holds argument number i.
func (s ArgSet) Has(i int) bool { return s&argument(i) != 0 }

// Place is where an access lies. The zero Place is anywhere that a pointer can reach.
type Place struct {
	block  DataSet
	hidden bool // no pointer reaches it
	still  bool // nor does a signal handler or another thread
}

// Unknown is the summary of a call that may do anything.
var Unknown = withAllArguments(allEffects, allData)

func withAllArguments(effects Effects, data DataSet) Summary {
	return Summary{
		Effects: effects, ReadData: data, WrittenData: data,
		Read: allArgs, Written: allArgs, Captured: allArgs, Returned: allArgs,
	}
}

// Has reports whether s has any of the effects.
func (s *Summary) Has(effects Effects) bool { return s.Effects&effects != 0 }

// MayRead reports whether the call itself may read a place. See also NeedsStores.
func (s *Summary) MayRead(p Place) bool {
	return p.isReached(s.ReadData, s.Has(ReadsAnywhere) || s.Read != 0, s.Has(ReadsExposed))
}

// MayWrite reports whether the call may write a place, or see to it that another thread's write shows.
func (s *Summary) MayWrite(p Place) bool {
	return p.isReached(s.WrittenData, s.Has(WritesAnywhere) || s.Written != 0, s.Has(WritesExposed))
}

func (p Place) isReached(data DataSet, throughPointer, exposed bool) bool {
	if p.block == 0 {
		return throughPointer || exposed
	}
	return data&p.block != 0 || throughPointer && !p.hidden
}

// MayChange reports whether a load of a place must be done again after the call. A callee that loops may
// have waited for a signal handler or another process to write what it reads.
func (s *Summary) MayChange(p Place) bool {
	return s.MayWrite(p) || s.Has(MayNotReturn) && !p.still && s.MayRead(p)
}

// NeedsStores reports whether all stores must be done before the call, even to places that it does not
// read, since a fault handler or the target of a longjmp may come to see them.
func (s *Summary) NeedsStores() bool {
	return s.Has(MayTrap | MayNotReturn | Synchronises | Safepoint)
}

// OnlyThroughArguments reports whether each address that the call uses is computed from its arguments.
func (s *Summary) OnlyThroughArguments() bool {
	return !s.Has(ReadsAnywhere|WritesAnywhere|ReadsExposed|WritesExposed) && s.ReadData|s.WrittenData == 0
}

// Captures reports whether the address in argument number i may be known outside its caller afterwards,
// or come back as a result.
func (s *Summary) Captures(i int) bool { return (s.Captured | s.Returned).Has(i) }

// OnlyReads reports whether a call that returns has changed nothing.
func (s *Summary) OnlyReads() bool {
	const harmless = ReadsAnywhere | ReadsExposed | FollowsRounding | MayTrap | MayNotReturn
	return s.Effects&^harmless == 0 && s.WrittenData == 0 && s.Written == 0
}

// ReadsMemory reports whether the call may read any.
func (s *Summary) ReadsMemory() bool {
	return s.Has(ReadsAnywhere|ReadsExposed) || s.ReadData != 0 || s.Read != 0
}

// IsRemovable reports whether a call whose results are not used may be left out.
func (s *Summary) IsRemovable() bool {
	return s.OnlyReads() && !s.Has(MayTrap|MayNotReturn)
}

// summariseConfined describes a [libc.Confined] function.
func summariseConfined(function libc.Function) (s Summary) {
	for i := range len(function.Args) {
		if function.Reads(i) {
			s.Read |= argument(i)
			s.Effects |= MayTrap
		}
		if function.Writes(i) {
			s.Written |= argument(i)
		}
		if function.Returns(i) {
			s.Returned |= argument(i)
		}
	}
	if function.Is(libc.SetsErrno) {
		s.Effects |= WritesExposed
	}
	if function.Is(libc.FollowsRounding) {
		s.Effects |= FollowsRounding
	}
	if function.Is(libc.Allocator) {
		s.Effects |= Allocates | MayTrap
	}
	return s
}
