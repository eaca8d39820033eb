package branches

import "github.com/cmmc/cmmc/lower/ssa"

// Arm is one path from a branch to a join.
type Arm struct {
	Last ssa.BlockID // the join's predecessor
	Join ssa.BlockID
	Code []ssa.ID
}

// ArmOf describes the path from a branch through one of its successors. It is empty if that is the join.
func ArmOf(f *ssa.Func, from, to ssa.BlockID) Arm {
	b := &f.Blocks[to]
	if b.Kind != ssa.Goto || len(b.Preds) != 1 || len(b.Phis) > 0 {
		return Arm{Last: from, Join: to}
	}
	return Arm{Last: to, Join: b.Succs[0], Code: b.Code}
}
