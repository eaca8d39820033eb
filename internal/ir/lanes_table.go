package ir

// A laneRow describes an operation on vectors of some type T.
//
// Each letter of operands is one of them: v is a T, m is integers as wide as the lanes of T, k is a constant m, s is
// one lane, w is a word and c is an I32. The last letter may be n, a constant that becomes LaneCall.N.
//
// The result is one of v, m, s, w and c, or else as wide as T with other lanes: f has floats, W and H have lanes of
// twice and half the width, and F, I and Q have F64, I32 and I64. b and B have the lanes of T in one block and in two.
type laneRow struct {
	name     string
	written  bool // a program can write %name
	shape    LaneShape
	lanes    []Type
	operands string
	result   byte
	meaning  func(meaning) Term
}

const (
	written  = true
	internal = false
)

var (
	anyLanes   = []Type{I8, I16, I32, I64, F32, F64}
	wideLanes  = []Type{I16, I32, I64}
	shortLanes = []Type{I8, I16, I32}
	byteLanes  = []Type{I8}
)

var laneOps = [NumLaneOps]laneRow{
	LaneAdd:      {"add", internal, Elementwise, anyLanes, "vv", 'v', each(Add, FAdd)},
	LaneSub:      {"sub", internal, Elementwise, anyLanes, "vv", 'v', each(Sub, FSub)},
	LaneMul:      {"mul", internal, Elementwise, anyLanes, "vv", 'v', each(Mul, FMul)},
	LaneMulHigh:  {"mulhigh", internal, Elementwise, integers, "vv", 'v', each(MulHiU, NoOp)},
	LaneMulHighS: {"mulhighs", internal, Elementwise, integers, "vv", 'v', each(MulHi, NoOp)},
	LaneMulShort: {"mulshort", internal, Elementwise, []Type{I32}, "vv", 'v', each(Mul, NoOp)},
	LaneMulLow:   {"mullowu", written, Elementwise, wideLanes, "vv", 'v', productOfLowHalves(Zx)},
	LaneMulLowS:  {"mullow", written, Elementwise, wideLanes, "vv", 'v', productOfLowHalves(Sx)},
	LaneMulAdd:   {"muladd", internal, Elementwise, floats, "vvv", 'v', each(NoOp, FMA)},
	LaneDiv:      {"div", internal, Elementwise, floats, "vv", 'v', each(NoOp, FQuot)},
	LaneSqrt:     {"sqrt", internal, Elementwise, floats, "v", 'v', each(NoOp, FSqrt)},
	LaneFloor:    {"floor", internal, Elementwise, floats, "v", 'v', each(NoOp, FFloor)},
	LaneCeil:     {"ceil", internal, Elementwise, floats, "v", 'v', each(NoOp, FCeil)},
	LaneTrunc:    {"trunc", internal, Elementwise, floats, "v", 'v', each(NoOp, FTrunc)},
	LaneRound:    {"round", internal, Elementwise, floats, "v", 'v', each(NoOp, FRound)},
	LaneNeg:      {"neg", internal, Elementwise, anyLanes, "v", 'v', each(Neg, FNeg)},
	LaneAbs: {"abs", written, Elementwise, anyLanes, "v", 'v', func(m meaning) Term {
		if m.Lane.IsFloat() {
			return m.op(FAbs, m.a())
		}
		return m.prefer(Gt, m.a(), m.op(Neg, m.a()))
	}},
	LaneMin:    {"min", written, Elementwise, anyLanes, "vv", 'v', preferred(Lt, FLt)},
	LaneMax:    {"max", written, Elementwise, anyLanes, "vv", 'v', preferred(Gt, FGt)},
	LaneMinU:   {"minu", written, Elementwise, integers, "vv", 'v', preferred(LtU, NoOp)},
	LaneMaxU:   {"maxu", written, Elementwise, integers, "vv", 'v', preferred(GtU, NoOp)},
	LaneAddSat: {"addsat", written, Elementwise, integers, "vv", 'v', saturating(Add, AddOverflows)},
	LaneSubSat: {"subsat", written, Elementwise, integers, "vv", 'v', saturating(Sub, SubOverflows)},
	LaneAddSatU: {"addsatu", written, Elementwise, integers, "vv", 'v', func(m meaning) Term {
		return m.op(Add, m.a(), m.prefer(LtU, m.b(), m.op(Com, m.a())))
	}},
	LaneSubSatU: {"subsatu", written, Elementwise, integers, "vv", 'v', func(m meaning) Term {
		return m.op(Sub, m.a(), m.prefer(LtU, m.b(), m.a()))
	}},
	LaneAverage: {"averageu", written, Elementwise, integers, "vv", 'v', func(m meaning) Term {
		return m.op(Sub, m.op(Or, m.a(), m.b()), m.opConst(ShrL, m.op(Xor, m.a(), m.b()), 1))
	}},
	LanePopcnt: {"popcnt", internal, Elementwise, integers, "v", 'v', func(m meaning) Term {
		return m.resize(Zx, m.Lane, m.op(Popcnt, m.a()))
	}},
	LaneEqual:    {"eq", internal, Elementwise, anyLanes, "vv", 'm', compared(Eq, FEq)},
	LaneGreater:  {"gt", internal, Elementwise, anyLanes, "vv", 'm', compared(Gt, FGt)},
	LaneGreaterU: {"gtu", internal, Elementwise, integers, "vv", 'm', compared(GtU, NoOp)},
	LaneAtLeast:  {"ge", internal, Elementwise, floats, "vv", 'm', compared(NoOp, FGe)},
	LaneAnd:      {"and", internal, Elementwise, anyLanes, "vv", 'v', bitwise(And)},
	LaneOr:       {"or", internal, Elementwise, anyLanes, "vv", 'v', bitwise(Or)},
	LaneXor:      {"xor", internal, Elementwise, anyLanes, "vv", 'v', bitwise(Xor)},
	LaneAndNot: {"andnot", internal, Elementwise, anyLanes, "vv", 'v', func(m meaning) Term {
		return m.op(And, m.op(Com, m.bits(0)), m.bits(1))
	}},
	LaneBlend: {"blend", written, Elementwise, anyLanes, "mvv", 'v', func(m meaning) Term {
		return m.op(Or, m.op(And, m.bits(0), m.bits(1)), m.op(And, m.op(Com, m.bits(0)), m.bits(2)))
	}},
	LaneShl:      {"shl", internal, Elementwise, integers, "vn", 'v', shifted(Shl)},
	LaneShrL:     {"shrl", internal, Elementwise, integers, "vn", 'v', shifted(ShrL)},
	LaneShrA:     {"shra", internal, Elementwise, integers, "vn", 'v', shifted(ShrA)},
	LaneShlBy:    {"shlby", internal, Elementwise, integers, "vv", 'v', each(Shl, NoOp)},
	LaneShrLBy:   {"shrlby", internal, Elementwise, integers, "vv", 'v', each(ShrL, NoOp)},
	LaneShrABy:   {"shraby", internal, Elementwise, integers, "vv", 'v', each(ShrA, NoOp)},
	LaneShlEach:  {"shleach", internal, Elementwise, integers, "vv", 'v', each(Shl, NoOp)},
	LaneShrLEach: {"shrleach", internal, Elementwise, integers, "vv", 'v', each(ShrL, NoOp)},
	LaneShrAEach: {"shraeach", internal, Elementwise, integers, "vv", 'v', each(ShrA, NoOp)},
	LaneToFloat: {"tofloat", internal, Elementwise, []Type{I32, I64}, "v", 'f', func(m meaning) Term {
		return m.s.Apply(I2F, floatOfSize(m.Lane.Size()), m.a())
	}},
	LaneToInt: {"toint", internal, Elementwise, floats, "v", 'm', func(m meaning) Term { return m.s.Apply(F2I, m.integer(), m.a()) }},

	LaneFromWord: {"fromword", internal, Irregular, integers, "s", 'v', func(m meaning) Term { return m.at(0, 0) }},
	LaneSplat:    {"splat", internal, Irregular, integers, "s", 'v', func(m meaning) Term { return m.at(0, 0) }},
	LaneFirst:    {"first", internal, Irregular, anyLanes, "v", 's', func(m meaning) Term { return m.at(0, 0) }},
	LaneBits:     {"bits", internal, Irregular, byteLanes, "vn", 'w', signs},
	LaneSigns:    {"signs", written, Irregular, anyLanes, "v", 'w', signs},
	LaneSpread:   {"spread", written, Permuting, anyLanes, "vn", 'v', func(m meaning) Term { return m.at(0, m.N) }},
	LaneZip:      {"zip", written, Permuting, anyLanes, "vvn", 'v', func(m meaning) Term { return m.at(m.i%2, (m.N*m.Count()+m.i)/2) }},
	LanePick: {"pick", internal, Permuting, []Type{I64, F64}, "vvn", 'v', func(m meaning) Term {
		return m.at(m.i%2, m.blockStart()+m.N>>(m.i%2)&1)
	}},
	LaneOrder: {"order", internal, Permuting, []Type{I32}, "vn", 'v', func(m meaning) Term {
		return m.at(0, m.blockStart()+m.N>>(m.i%4*2)&3)
	}},
	LaneReverse: {"reverse", written, Permuting, anyLanes, "v", 'v', func(m meaning) Term { return m.at(0, m.Count()-1-m.i) }},
	LaneDown:    {"down", internal, Irregular, byteLanes, "vn", 'v', func(m meaning) Term { return m.at(0, (m.N+m.i)%m.Count()) }},
	LaneSlide:   {"slide", written, Permuting, anyLanes, "vvn", 'v', func(m meaning) Term { return m.joined(m.N + m.i) }},
	LaneHalf:    {"half", written, Irregular, anyLanes, "vn", 'b', meaning.inHalf},
	LaneMiddle:  {"middle", internal, Permuting, byteLanes, "vv", 'v', func(m meaning) Term { return m.joined(BlockSize + m.i) }},
	LaneSlideBlocks: {"slideblocks", internal, Blockwise, byteLanes, "vvn", 'v', func(m meaning) Term {
		from := m.N + m.i%BlockSize
		return m.at(from/BlockSize, m.blockStart()+from%BlockSize)
	}},
	LaneJoin: {"join", written, Irregular, anyLanes, "vv", 'B', func(m meaning) Term {
		return m.at(2*m.i/m.Count(), m.i-m.blockStart())
	}},
	LaneLookup: {"lookup", written, Blockwise, byteLanes, "vv", 'v', func(m meaning) Term {
		index := m.opConst(Add, m.opConst(And, m.resize(Zx, I64, m.b()), BlockSize-1), uint64(m.blockStart()))
		return m.orZero(m.opConst(LtU, m.b(), BlockSize), m.s.LaneAt(0, I8, index))
	}},
	LanePermute: {"permute", internal, Irregular, []Type{I32}, "vv", 'v', func(m meaning) Term {
		return m.s.LaneAt(0, m.Lane, m.opConst(And, m.resize(Zx, I64, m.b()), uint64(m.Count()-1)))
	}},

	LaneWiden: {"widen", written, Widening, []Type{I8, I16, I32, F32}, "vn", 'W', func(m meaning) Term {
		return m.s.Apply(m.either(Sx, F2F), m.Lane.Doubled(), m.inHalf())
	}},
	LaneWidenU:    {"widenu", written, Widening, shortLanes, "vn", 'W', func(m meaning) Term { return m.resize(Zx, m.Lane.Doubled(), m.inHalf()) }},
	LaneMulWide:   {"mulwide", internal, Widening, shortLanes, "vvn", 'W', wideProduct(Sx)},
	LaneMulWideU:  {"mulwideu", internal, Widening, shortLanes, "vvn", 'W', wideProduct(Zx)},
	LaneWideFloat: {"widefloat", written, Widening, []Type{I32}, "vn", 'F', func(m meaning) Term { return m.s.Apply(I2F, F64, m.inHalf()) }},
	LaneNarrow: {"narrow", written, Narrowing, []Type{I16, I32, I64, F64}, "vv", 'H', func(m meaning) Term {
		return m.s.Apply(m.either(Lobits, F2F), m.Lane.Halved(), m.joined(m.i))
	}},
	LaneUpper: {"upper", internal, Narrowing, wideLanes, "vv", 'H', func(m meaning) Term {
		return m.resize(Zx, m.Lane.Halved(), m.opConst(ShrL, m.joined(m.i), uint64(m.Lane.Bits()/2)))
	}},
	LaneSaturate: {"saturate", written, Narrowing, wideLanes, "vv", 'H', func(m meaning) Term { return m.saturate(m.Lane.Halved(), m.joined(m.i)) }},
	LaneSaturateU: {"saturateu", written, Narrowing, wideLanes, "vv", 'H', func(m meaning) Term {
		return m.clamp(m.Lane.Halved(), m.joined(m.i), 0, m.Lane.Halved().Mask())
	}},
	LaneNarrowToInt: {"narrowtoint", written, Narrowing, []Type{F64}, "vv", 'I', func(m meaning) Term { return m.s.Apply(F2I, I32, m.joined(m.i)) }},

	LaneAddPairs: {"addpairs", internal, Irregular, integers, "vv", 'v', func(m meaning) Term {
		return m.op(Add, m.joined(2*m.i), m.joined(2*m.i+1))
	}},
	LaneSumPairs:  {"sumpairs", internal, Blockwise, shortLanes, "v", 'W', sumOfTwo(Sx)},
	LaneSumPairsU: {"sumpairsu", internal, Blockwise, shortLanes, "v", 'W', sumOfTwo(Zx)},
	LaneSumBytes: {"sumbytes", written, Blockwise, byteLanes, "v", 'Q', func(m meaning) Term {
		return m.total(Add, WordSize, func(k int) Term { return m.resize(Zx, I64, m.at(0, WordSize*m.i+k)) })
	}},
	LaneDot:      {"dot", written, Blockwise, []Type{I16}, "vv", 'W', func(m meaning) Term { return dotOfTwo(m, Sx) }},
	LaneDotBytes: {"dotbytes", written, Blockwise, byteLanes, "vv", 'W', func(m meaning) Term { return m.saturate(I16, dotOfTwo(m, Zx)) }},
	LaneSum: {"sum", written, Reducing, anyLanes, "v", 's', func(m meaning) Term {
		return m.fold(func(x, y Term) Term { return m.op(m.either(Add, FAdd), x, y) })
	}},

	LaneCarrylessMul: {"clmul", written, Blockwise, []Type{I64}, "vvn", 'v', carrylessProduct},
	LaneEncrypt:      {"aesenc", written, Blockwise, byteLanes, "vv", 'v', aesRound(forwards, 2, 3, 1, 1)},
	LaneEncryptLast:  {"aesenclast", written, Blockwise, byteLanes, "vv", 'v', aesRound(forwards, 1)},
	LaneDecrypt:      {"aesdec", written, Blockwise, byteLanes, "vv", 'v', aesRound(backwards, 14, 11, 13, 9)},
	LaneDecryptLast:  {"aesdeclast", written, Blockwise, byteLanes, "vv", 'v', aesRound(backwards, 1)},
	LaneCRC:          {"crc32c", written, Irregular, integers, "cs", 'c', crc},

	LaneLeast:     {"least", written, Reducing, anyLanes, "v", 's', extreme(Lt, FLt)},
	LaneGreatest:  {"greatest", written, Reducing, anyLanes, "v", 's', extreme(Gt, FGt)},
	LaneLeastU:    {"leastu", written, Reducing, integers, "v", 's', extreme(LtU, NoOp)},
	LaneGreatestU: {"greatestu", written, Reducing, integers, "v", 's', extreme(GtU, NoOp)},
	LaneAny: {"any", written, Irregular, integers, "v", 'w', func(m meaning) Term {
		return m.opConst(Ne, m.total(Or, m.Count(), func(k int) Term { return m.at(0, k) }), 0)
	}},
	LaneCount:   {"lanes", written, Irregular, anyLanes, "v", 'w', func(m meaning) Term { return m.word(m.Count()) }},
	LaneIndexes: {"indexes", written, Irregular, anyLanes, "v", 'm', func(m meaning) Term { return m.s.Const(m.integer(), uint64(m.i)) }},
	LaneExtract: {"extract", written, Irregular, anyLanes, "vn", 's', func(m meaning) Term { return m.at(0, m.N) }},
	LaneInsert: {"insert", written, Irregular, anyLanes, "vsn", 'v', func(m meaning) Term {
		if m.i == m.N {
			return m.at(1, 0)
		}
		return m.a()
	}},
	LaneKeep: {"keep", written, Irregular, anyLanes, "vw", 'v', func(m meaning) Term {
		return m.orZero(m.opConst(And, m.s.Lane(1, I64, 0), 1<<m.i), m.bits(0))
	}},
	LaneCompress: {"compress", written, Irregular, anyLanes, "vw", 'v', func(m meaning) Term {
		index := m.op(Ctz, m.op(Pdep, m.word(1<<m.i), m.s.Lane(1, I64, 0))) // of set bit number i
		return m.orZero(m.opConst(LtU, index, uint64(m.Count())), m.s.LaneAt(0, m.integer(), m.opConst(And, index, uint64(m.Count()-1))))
	}},
	LaneShuffle: {"shuffle", written, Permuting, anyLanes, "vvk", 'v', func(m meaning) Term {
		index := m.resize(Zx, I64, m.bits(2))
		within := m.opConst(And, index, uint64(m.Count()-1))
		return m.op(Select, m.opConst(And, index, uint64(m.Count())), m.s.LaneAt(1, m.integer(), within), m.s.LaneAt(0, m.integer(), within))
	}},
	LaneEven:   {"even", written, Permuting, anyLanes, "vv", 'v', everyNth(2, 0)},
	LaneOdd:    {"odd", written, Permuting, anyLanes, "vv", 'v', everyNth(2, 1)},
	LaneThird0: {"third0", written, Permuting, anyLanes, "vvv", 'v', everyNth(3, 0)},
	LaneThird1: {"third1", written, Permuting, anyLanes, "vvv", 'v', everyNth(3, 1)},
	LaneThird2: {"third2", written, Permuting, anyLanes, "vvv", 'v', everyNth(3, 2)},
	LaneWeave0: {"weave0", written, Permuting, anyLanes, "vvv", 'v', woven(0)},
	LaneWeave1: {"weave1", written, Permuting, anyLanes, "vvv", 'v', woven(1)},
	LaneWeave2: {"weave2", written, Permuting, anyLanes, "vvv", 'v', woven(2)},

	// Lowering turns these into loads, which the interpreter runs too.
	LaneGather:     {"gather", written, Loading, integers, "wv", 'v', nil},
	LaneLoadMasked: {"load_masked", written, Loading, anyLanes, "wmv", 'v', nil},
	LaneLoadFirst:  {"load_first", written, Loading, anyLanes, "wwv", 'v', nil},

	LaneMake: {name: "make", operands: "v"},
	LaneList: {name: "list", operands: "ss"},
}

// each applies one operation to integers, and another to floats.
func each(integer, float Op) func(meaning) Term {
	return func(m meaning) Term {
		op := m.either(integer, float)
		var operands [3]Term
		for k := range scalarOps[op].arity {
			operands[k] = m.at(k, m.i)
		}
		return m.op(op, operands[:scalarOps[op].arity]...)
	}
}

func bitwise(op Op) func(meaning) Term {
	return func(m meaning) Term { return m.op(op, m.bits(0), m.bits(1)) }
}

func shifted(op Op) func(meaning) Term {
	return func(m meaning) Term { return m.opConst(op, m.a(), uint64(m.N)) }
}

func compared(integer, float Op) func(meaning) Term {
	return func(m meaning) Term { return m.mask(m.op(m.either(integer, float), m.a(), m.b())) }
}

func preferred(integer, float Op) func(meaning) Term {
	return func(m meaning) Term { return m.prefer(m.either(integer, float), m.a(), m.b()) }
}

func extreme(integer, float Op) func(meaning) Term {
	return func(m meaning) Term {
		return m.fold(func(x, y Term) Term { return m.prefer(m.either(integer, float), x, y) })
	}
}

// saturating gives the end of the range on the side of a, if the operation overflows.
func saturating(op, overflows Op) func(meaning) Term {
	return func(m meaning) Term {
		end := m.opConst(Xor, m.opConst(ShrA, m.a(), uint64(m.Lane.Bits()-1)), m.Lane.Mask()>>1)
		return m.op(Select, m.op(overflows, m.a(), m.b()), end, m.op(op, m.a(), m.b()))
	}
}

func productOfLowHalves(extend Op) func(meaning) Term {
	return func(m meaning) Term {
		low := func(operand int) Term { return m.resize(extend, m.Lane, m.s.Lane(operand, m.Lane.Halved(), 2*m.i)) }
		return m.op(Mul, low(0), low(1))
	}
}

func wideProduct(extend Op) func(meaning) Term {
	return func(m meaning) Term {
		factor := func(operand int) Term { return m.resize(extend, m.Lane.Doubled(), m.at(operand, m.N*m.Count()/2+m.i)) }
		return m.op(Mul, factor(0), factor(1))
	}
}

func sumOfTwo(extend Op) func(meaning) Term {
	return func(m meaning) Term {
		return m.total(Add, 2, func(k int) Term { return m.resize(extend, m.Lane.Doubled(), m.at(0, 2*m.i+k)) })
	}
}

// dotOfTwo extends the lanes of a as it is told, and those of b by their signs.
func dotOfTwo(m meaning, extend Op) Term {
	return m.total(Add, 2, func(k int) Term {
		return m.op(Mul, m.resize(extend, I32, m.at(0, 2*m.i+k)), m.resize(Sx, I32, m.at(1, 2*m.i+k)))
	})
}

func signs(m meaning) Term {
	width := 1 << m.N
	return m.total(Or, m.Count(), func(k int) Term {
		return m.opConst(Mul, m.opConst(Lt, m.bitsAt(0, k), 0), (1<<width-1)<<(k*width))
	})
}

func everyNth(step, start int) func(meaning) Term {
	return func(m meaning) Term { return m.joined(step*m.i + start) }
}

// woven is one of the three vectors that hold a lane of each operand in turn.
func woven(part int) func(meaning) Term {
	return func(m meaning) Term {
		index := part*m.Count() + m.i
		return m.at(index%3, index/3)
	}
}
