package ir

import (
	"maps"
	"slices"
	"strconv"
	"sync"
)

// Primitive is what the name of a primitive stands for: a statement's Call.Prim, Stmt.Type and
// Call.Order.
type Primitive struct {
	Prim  Prim
	Type  Type // Void if the primitive has no width
	Order Ordering
}

// PrimSignature gives the operands and results of a [Primitive]. A GCPtr may stand for an I64.
type PrimSignature struct {
	Args     []Type // Void accepts an integer of any width, and makes a literal a word
	Results  []Type // a statement names all of them, or none
	Optional int    // how many of the last Args may be left out
	// If ConstantLast is set, the last of Args is a constant no greater than Max.
	ConstantLast bool
	Max          uint64
}

// A primRow describes a family of primitives. Each letter of args and results is a type: w is a
// word, t the primitive's own type, b the integer as wide as t, c a CInt, and i any integer.
type primRow struct {
	name          string
	widths        []Type
	orders        []Ordering
	args, results string
	optional      int
	max           uint64 // not 0 if the last operand is a constant
}

var (
	integers = []Type{I8, I16, I32, I64}
	floats   = []Type{F32, F64}

	anyOrder   = []Ordering{SeqCst, Relaxed, Acquire, Release, AcqRel}
	orderNames = [...]string{SeqCst: "seqcst", Relaxed: "relaxed", Acquire: "acquire", Release: "release", AcqRel: "acqrel"}
	fenceNames = [...]string{
		SeqCst: "fence_seq_cst", Acquire: "fence_acquire", Release: "fence_release", AcqRel: "fence_acq_rel",
	}
)

const mostPromisedAlignment = 1 << 31

func atomicUpdate(name, args string) primRow {
	return primRow{name: name, widths: integers, orders: anyOrder, args: args, results: "t"}
}

func integerPrim(name, args, results string) primRow {
	return primRow{name: name, widths: integers, args: args, results: results}
}

func floatPrim(name, args, results string) primRow {
	return primRow{name: name, widths: floats, args: args, results: results}
}

var prims = [NumPrims]primRow{
	PrimAtomicLoad:  {name: "load", widths: integers, orders: []Ordering{SeqCst, Relaxed, Acquire}, args: "w", results: "t"},
	PrimAtomicStore: {name: "store", widths: integers, orders: []Ordering{SeqCst, Relaxed, Release}, args: "wt"},
	PrimXchg:        atomicUpdate("xchg", "wt"),
	PrimCmpXchg:     atomicUpdate("cmpxchg", "wtt"),
	PrimFetchAdd:    atomicUpdate("fetch_add", "wt"),
	PrimFetchSub:    atomicUpdate("fetch_sub", "wt"),
	PrimFetchAnd:    atomicUpdate("fetch_and", "wt"),
	PrimFetchNand:   atomicUpdate("fetch_nand", "wt"),
	PrimFetchOr:     atomicUpdate("fetch_or", "wt"),
	PrimFetchXor:    atomicUpdate("fetch_xor", "wt"),
	PrimFence:       {orders: []Ordering{SeqCst, Acquire, Release, AcqRel}},
	PrimPrefetch:    {name: "prefetch", args: "wi", max: 3},
	PrimPrefetch0:   {name: "prefetch0", args: "w"},
	PrimPrefetch1:   {name: "prefetch1", args: "w"},
	PrimPrefetch2:   {name: "prefetch2", args: "w"},
	PrimPrefetch3:   {name: "prefetch3", args: "w"},
	PrimTouch:       {name: "touch", args: "w"},
	PrimSyscall:     {name: "syscall", args: "wwwwwww", results: "w", optional: 6},
	PrimTrap:        {name: "trap", args: "i", optional: 1, max: uint64(NumTraps - 1)},
	PrimReturnToC:   {name: "return_to_c", args: "w"},
	PrimFeatures:    {name: "features", results: "w"},
	PrimStoreMasked: {name: "store_masked", args: "wii"},
	PrimStoreFirst:  {name: "store_first", args: "wwi"},
	PrimMemcpy:      {name: "memcpy", args: "wwii", max: mostPromisedAlignment},
	PrimMemmove:     {name: "memmove", args: "wwii", max: mostPromisedAlignment},
	PrimMemset:      {name: "memset", args: "wiii", max: mostPromisedAlignment},
	PrimMemcmp:      {name: "memcmp", args: "wwii", results: "c", max: mostPromisedAlignment},

	PrimPopcnt:      integerPrim("popcnt", "t", "w"),
	PrimClz:         integerPrim("clz", "t", "w"),
	PrimCtz:         integerPrim("ctz", "t", "w"),
	PrimPdep:        integerPrim("pdep", "tt", "w"),
	PrimPext:        integerPrim("pext", "tt", "w"),
	PrimBswap:       integerPrim("bswap", "t", "t"),
	PrimBitrev:      integerPrim("bitrev", "t", "t"),
	PrimRotL:        integerPrim("rotl", "ti", "t"),
	PrimRotR:        integerPrim("rotr", "ti", "t"),
	PrimSelect:      integerPrim("select", "itt", "t"),
	PrimFSelect:     floatPrim("select", "itt", "t"),
	PrimSqrt:        floatPrim("sqrt", "t", "t"),
	PrimFAbs:        floatPrim("fabs", "t", "t"),
	PrimFMA:         floatPrim("fma", "ttt", "t"),
	PrimFloor:       floatPrim("floor", "t", "t"),
	PrimCeil:        floatPrim("ceil", "t", "t"),
	PrimTrunc:       floatPrim("trunc", "t", "t"),
	PrimRound:       floatPrim("roundeven", "t", "t"),
	PrimFloatToBits: floatPrim("to_bits", "t", "b"),
	PrimBitsToFloat: floatPrim("from_bits", "b", "t"),

	PrimPow:   floatPrim("pow", "tt", "t"),
	PrimSin:   floatPrim("sin", "t", "t"),
	PrimCos:   floatPrim("cos", "t", "t"),
	PrimTan:   floatPrim("tan", "t", "t"),
	PrimSinh:  floatPrim("sinh", "t", "t"),
	PrimCosh:  floatPrim("cosh", "t", "t"),
	PrimTanh:  floatPrim("tanh", "t", "t"),
	PrimAsin:  floatPrim("asin", "t", "t"),
	PrimAcos:  floatPrim("acos", "t", "t"),
	PrimAtan:  floatPrim("atan", "t", "t"),
	PrimAsinh: floatPrim("asinh", "t", "t"),
	PrimAcosh: floatPrim("acosh", "t", "t"),
	PrimAtanh: floatPrim("atanh", "t", "t"),
	PrimLog:   floatPrim("log", "t", "t"),
	PrimLog1p: floatPrim("log1p", "t", "t"),
	PrimExp:   floatPrim("exp", "t", "t"),
	PrimExpM1: floatPrim("expM1", "t", "t"),

	PrimMul2:      integerPrim("mul2_", "tt", "wtt"),
	PrimMulU2:     integerPrim("mul2u_", "tt", "tt"),
	PrimQuotRem:   integerPrim("quotrem", "tt", "tt"),
	PrimQuotRemU:  integerPrim("quotremu", "tt", "tt"),
	PrimQuotRemU2: integerPrim("quotremu2_", "ttt", "tt"),
	PrimAdd2:      integerPrim("add2_", "tt", "tt"),
	PrimAddC:      integerPrim("addc", "tt", "tw"),
	PrimSubC:      integerPrim("subc", "tt", "tw"),
	PrimAdc:       integerPrim("adc", "ttw", "tw"),
	PrimSbb:       integerPrim("sbb", "ttw", "tw"),
	PrimAddO:      integerPrim("addo", "tt", "tw"),
	PrimSubO:      integerPrim("subo", "tt", "tw"),
	PrimMulO:      integerPrim("mulo", "tt", "tw"),
	PrimMulOU:     integerPrim("mulou", "tt", "tw"),

	PrimPushCostCentre: {name: "push_cost_centre", args: "w", results: "w"},
	PrimPopCostCentre:  {name: "pop_cost_centre", args: "w"},

	PrimLoadThreadState:   {name: "LOAD_THREAD_STATE"},
	PrimSaveThreadState:   {name: "SAVE_THREAD_STATE"},
	PrimOpenNursery:       {name: "OPEN_NURSERY"},
	PrimCloseNursery:      {name: "CLOSE_NURSERY"},
	PrimCheckSensibleRegs: {name: "CHECK_SENSIBLE_REGS"},
	PrimSaveRegs:          {name: "SAVE_REGS"},
	PrimRestoreRegs:       {name: "RESTORE_REGS"},
	PrimHeapCheck:         {name: "HP_CHK_GEN", args: "w"},
	PrimAllocate:          {name: "CMMC_ALLOCATE", args: "w"},
	PrimStackCheck:        {name: "STK_CHK_GEN"},
	PrimStackCheckN:       {name: "STK_CHK_GEN_N", args: "w"},
	PrimStackCheckNode:    {name: "STK_CHK_NP", args: "w"},
	PrimPushUpdateFrame:   {name: "PUSH_UPD_FRAME", args: "ww"},
	PrimSetHeader:         {name: "SET_HDR", args: "wwi"},
	PrimBlackhole:         {name: "UPD_BH_UPDATABLE", args: "w"},
	PrimCheckNew:          {name: "CMMC_CHECK_NEW", args: "ww"},

	PrimSaveIntegerRegs:           {name: "SAVE_GP_ARG_REGS"},
	PrimRestoreIntegerRegs:        {name: "RESTORE_GP_ARG_REGS"},
	PrimPushArgRegs:               {name: "PUSH_ARG_REGS", args: "w"},
	PrimPopArgRegs:                {name: "POP_ARG_REGS", args: "w"},
	PrimPushBlackholedUpdateFrame: {name: "PUSH_BH_UPD_FRAME", args: "ww"},

	PrimCCSAlloc:                {name: "CCS_ALLOC", args: "ii"},
	PrimEnterCCSThunk:           {name: "ENTER_CCS_THUNK", args: "i"},
	PrimLDVEnter:                {name: "LDV_ENTER", args: "i"},
	PrimLDVRecordCreate:         {name: "LDV_RECORD_CREATE", args: "i"},
	PrimTickAllocPrim:           {name: "TICK_ALLOC_PRIM", args: "iii"},
	PrimTickAllocPAP:            {name: "TICK_ALLOC_PAP", args: "ii"},
	PrimTickAllocUpdatableThunk: {name: "TICK_ALLOC_UP_THK", args: "ii"},
}

// String is the name of p in text, without `prim %`.
func (p Primitive) String() string {
	if p.Prim == PrimFence {
		return fenceNames[p.Order]
	}
	name := prims[p.Prim].name
	if p.Order != SeqCst || p.Prim == PrimAtomicLoad || p.Prim == PrimAtomicStore {
		name += "_" + orderNames[p.Order]
	}
	if prims[p.Prim].widths != nil {
		name += strconv.Itoa(p.Type.Bits())
	}
	if p.Type.IsFloat() {
		name += "f"
	}
	return name
}

// Valid reports whether p's width and ordering are among those that its Prim has.
func (p Primitive) Valid() bool {
	if p.Prim == NoPrim || p.Prim == PrimFeatures || p.Prim >= NumPrims {
		return false
	}
	row := &prims[p.Prim]
	return (slices.Contains(row.widths, p.Type) || row.widths == nil && p.Type == Void) &&
		(slices.Contains(row.orders, p.Order) || row.orders == nil && p.Order == SeqCst)
}

// Signature returns the types of a valid primitive.
func (p Primitive) Signature() PrimSignature {
	row := &prims[p.Prim]
	return PrimSignature{
		Args: primTypes(row.args, p.Type), Results: primTypes(row.results, p.Type),
		Optional: row.optional, ConstantLast: row.max != 0, Max: row.max,
	}
}

func primTypes(letters string, own Type) []Type {
	types := make([]Type, len(letters))
	for i, letter := range letters {
		switch {
		case letter == 't':
			types[i] = own
		case letter == 'c', letter == 'b' && own == F32:
			types[i] = I32
		case letter != 'i':
			types[i] = I64
		}
	}
	return types
}

var primsByName = sync.OnceValue(func() map[string]Primitive {
	byName := make(map[string]Primitive, 400)
	byName["read_barrier"] = Primitive{Prim: PrimFence, Order: Acquire}
	byName["write_barrier"] = Primitive{Prim: PrimFence, Order: Release}
	// The names of later versions of GHC.
	byName["SAVE_SCALAR_ARG_REGS"] = Primitive{Prim: PrimSaveRegs}
	byName["RESTORE_SCALAR_ARG_REGS"] = Primitive{Prim: PrimRestoreRegs}
	byName["PUSH_SCALAR_ARG_REGS"] = Primitive{Prim: PrimPushArgRegs}
	byName["POP_SCALAR_ARG_REGS"] = Primitive{Prim: PrimPopArgRegs}
	byName["PROF_HEADER_CREATE"] = Primitive{Prim: PrimLDVRecordCreate}
	for prim := range NumPrims {
		for t := range NumScalars {
			for _, order := range anyOrder {
				if p := (Primitive{prim, t, order}); p.Valid() {
					byName[p.String()] = p
				}
			}
		}
	}
	return byName
})

// LookupPrim finds the primitive that is written `prim %name(...)`, or `name(...)` if its Prim
// is a macro.
func LookupPrim(name string) (Primitive, bool) {
	p, ok := primsByName()[name]
	return p, ok
}

// PrimNames returns every name that [LookupPrim] knows, in order.
func PrimNames() []string { return slices.Sorted(maps.Keys(primsByName())) }
