package emit

import (
	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/lower/mach"
)

func (e *Emitter) isPrivate(symbol cmm.SymbolID) bool {
	return int(symbol) < len(e.Private) && e.Private[symbol]
}

func (e *Emitter) callPrivate(symbol cmm.SymbolID) {
	e.Backend.CallC(mach.Destination{Address: mach.SymbolAt(symbol, e.Target.PrivateEntry)})
}

// privateEntry emits the two entries of a private procedure.
func (e *Emitter) privateEntry() {
	start := len(e.Buffer.Bytes)
	e.setLag(word)
	e.callPrivate(e.ssa.Proc.Symbol)
	e.setLag(0)
	e.Backend.Jump(mach.Destination{Address: e.belowSp(0), Indirect: true})
	entry := len(e.Buffer.Bytes) - start
	e.Backend.SaveReturn(e.belowSp(0))
	e.Buffer.Bind(e.Buffer.NewLabel()) // jumps come here, so the target must not merge across it
	if entry != int(e.Target.PrivateEntry) || len(e.Buffer.Bytes)-start != int(e.Target.PrivateBody) {
		panic("emit: the target's private entry is not where it says")
	}
}
