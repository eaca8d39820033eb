package driver

import (
	"slices"
	"strings"
	"sync"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/loader"
)

// The loader learns of these kinds of reach by [loader.Proc.PlainC], since objects of earlier
// versions do not record them.
const (
	unknownC  = (loader.Anything + 1) << iota // it calls C that may depend on its OS thread, or keep a pointer
	callsBack                                 // it calls procedures by way of C's convention
)

// findReach says what each procedure may come to do, with all that it calls.
func findReach(m *ir.Module) []loader.Reach {
	return spreadReach(m, func(m *ir.Module, p *ir.Proc) loader.Reach {
		reach := ownReach(m, p)
		if reach != 0 {
			reach |= reachInC(m, p)
		}
		return reach
	})
}

// spreadReach adds to each procedure's own reach that of all that it calls.
func spreadReach(m *ir.Module, own func(*ir.Module, *ir.Proc) loader.Reach) []loader.Reach {
	type call struct{ caller, next int32 } // next counts from 1, in a list of calls of one callee
	var (
		reach    = make([]loader.Reach, len(m.Procs))
		lastCall = make([]int32, len(m.Procs))
		calls    []call
		grown    []int32
	)
	for i, p := range m.Procs {
		reach[i] = own(m, p)
		if reach[i] != 0 {
			grown = append(grown, int32(i))
		}
		for k := range p.Stmts {
			if s := &p.Stmts[k]; s.Kind == ir.StmtCall || s.Kind == ir.StmtJump {
				if callee := calleeOf(m, p, s); callee.Kind == ir.ProcSymbol {
					calls = append(calls, call{int32(i), lastCall[callee.Index]})
					lastCall[callee.Index] = int32(len(calls))
				}
			}
		}
	}
	for ; len(grown) > 0; grown = grown[1:] {
		callee := grown[0]
		for at := lastCall[callee]; at != 0; at = calls[at-1].next {
			if caller := calls[at-1].caller; reach[callee]&^reach[caller] != 0 {
				reach[caller], grown = reach[caller]|reach[callee], append(grown, caller)
			}
		}
	}
	return reach
}

func ownReach(m *ir.Module, p *ir.Proc) loader.Reach {
	if p.Style != ir.HighLevel || p.Export != nil || p.Info != nil || p.Checks != 0 {
		return loader.Anything
	}
	return bodyReach(m, p)
}

func bodyReach(m *ir.Module, p *ir.Proc) (reach loader.Reach) {
	for i := range p.Stmts {
		switch s := &p.Stmts[i]; s.Kind {
		case ir.StmtSetReg, ir.StmtRawJump, ir.StmtPush:
			return loader.Anything
		case ir.StmtPrim:
			reach |= primReach(p.Calls[s.Index].Prim)
		case ir.StmtCCall:
			if p.Calls[s.Index].Safety != ir.Unsafe && p.Layout != nil && p.Layout.Suspend != "" {
				return loader.Anything
			}
			if callee := calleeOf(m, p, s); !briefC()[callee.LibraryName()] {
				reach |= loader.MayWait
			}
		case ir.StmtCall, ir.StmtJump:
			switch callee := calleeOf(m, p, s); {
			case callee == &unknownCallee || callee.Kind == ir.DataSymbol || len(p.Calls[s.Index].Frame) != 0:
				return loader.Anything
			case callee.Kind == ir.External:
				reach |= loader.CallsOut
			}
		}
	}
	if p.ReadsRegisters {
		return loader.Anything
	}
	return reach
}

// findPlainC returns the test of whether a procedure reaches no unknown C. One that makes indirect
// calls may reach any procedure of its module.
func findPlainC(reach []loader.Reach) func(proc int) bool {
	anyUnknown := slices.ContainsFunc(reach, func(r loader.Reach) bool { return r&unknownC != 0 })
	return func(proc int) bool {
		return !anyUnknown || reach[proc]&(unknownC|callsBack|loader.UsesThread) == 0
	}
}

func reachInC(m *ir.Module, p *ir.Proc) (reach loader.Reach) {
	if slices.ContainsFunc(p.Exprs, func(e ir.Expr) bool { return e.Kind == ir.ExprReg && e.Reg() == ir.MachSp }) {
		return unknownC // it holds an address on the OS thread's stack
	}
	for i := range p.Stmts {
		s := &p.Stmts[i]
		if s.Kind == ir.StmtPrim && p.Calls[s.Index].Prim == ir.PrimSyscall {
			return unknownC
		}
		if s.Kind != ir.StmtCCall {
			continue
		}
		switch callee := calleeOf(m, p, s); {
		case callee.Kind == ir.ProcSymbol, callee.Name == "qsort", callee.Name == "qsort_r", callee.Name == "bsearch":
			reach |= callsBack
		case !briefC()[callee.Name] && !plainC()[callee.Name]:
			return unknownC
		}
	}
	return reach
}

var unknownCallee ir.Symbol

// calleeOf returns the symbol that a call or jump names, or unknownCallee.
func calleeOf(m *ir.Module, p *ir.Proc, s *ir.Stmt) *ir.Symbol {
	if e := &p.Exprs[p.Calls[s.Index].Target]; e.Kind == ir.ExprSymbol {
		return &m.Symbols[e.Symbol()]
	}
	return &unknownCallee
}

func primReach(p ir.Prim) loader.Reach {
	switch {
	case p == ir.PrimSyscall:
		return loader.MayWait
	case p == ir.PrimReturnToC || p.IsMacro():
		return loader.Anything
	}
	return 0
}

// briefC names the C functions that only compute: they take no lock, make no system call, call
// nothing of the program's and need little stack. The compiler's own calls of C are all among them.
var briefC = sync.OnceValue(func() map[string]bool {
	names := map[string]bool{}
	for name := range strings.FieldsSeq(`abs labs llabs div ldiv lldiv bcmp bzero memchr memcmp memcpy memmem
		memmove mempcpy memrchr memset stpcpy strcasecmp strcat strchr strcmp strcpy strcspn strlen strncasecmp
		strncat strncmp strncpy strnlen strpbrk strrchr strspn strstr`) {
		names[name] = true
	}
	for name := range strings.FieldsSeq(`acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc
		exp exp2 expm1 fabs fdim floor fma fmax fmin fmod frexp hypot ldexp llrint llround log log10 log1p log2
		lrint lround modf nearbyint nextafter pow remainder rint round scalbn sin sincos sinh sqrt tan tanh trunc`) {
		names[name], names[name+"f"] = true, true
	}
	return names
})

// plainC names other C functions that neither depend on their OS thread, errno aside, nor keep a
// pointer that they are given.
var plainC = sync.OnceValue(func() map[string]bool {
	names := map[string]bool{}
	for name := range strings.FieldsSeq(`aligned_alloc calloc free malloc posix_memalign realloc strdup strndup
		mmap mprotect munmap madvise abort exit _exit _Exit quick_exit
		atof atoi atol atoll strtod strtof strtol strtoll strtoul strtoull rand rand_r random srand srandom drand48
		isalnum isalpha isdigit islower isspace isupper isxdigit tolower toupper
		printf fprintf dprintf sprintf snprintf scanf fscanf sscanf perror puts fputs putchar putc fputc
		getchar getc fgetc fgets getline ungetc fopen fdopen fclose fflush fread fwrite fseek ftell feof ferror
		open close read write pread pwrite lseek pipe poll getenv getpid getppid getuid sysconf
		time clock gettimeofday clock_gettime sleep usleep nanosleep sched_yield`) {
		names[name] = true
	}
	return names
})
