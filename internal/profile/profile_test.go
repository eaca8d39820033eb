package profile_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/profile"
	"github.com/cmmc/cmmc/internal/testing/testenv"
	"github.com/cmmc/cmmc/internal/testing/testprogram"
)

// Of each four calls in work, three go to often.
const calls = `
section "relrodata" { table: W_ often; W_ often; W_ rarely; W_ often; }
static often(W_ x) { return (x + 1); }
static rarely(W_ x) { return (x + 5); }
work(W_ n) {
  W_ sum; sum = 0;
next:
  (sum) = call (W_[table + 8 * (n & 3)])(sum);
  n = n - 1;
  if (n != 0) { goto next; }
  return (sum);
}`

func parse(t *testing.T, header, text string) *ir.Module {
	return testprogram.Parse(t, "a.cmm", fmt.Sprintf("#include %q\n%s", header, text))
}

// expectCounts checks the profile of some runs of work(n). A single lost count changes the ratios.
func expectCounts(t *testing.T, m *ir.Module, file string, runs, n int) {
	t.Helper()
	counts, err := profile.Parse([]byte(testenv.ReadFile(t, file)))
	testenv.Check(t, err)
	m = counts.Annotate(m)
	work := m.Procs[slices.IndexFunc(m.Procs, func(p *ir.Proc) bool { return m.Symbols[p.Symbol].Name == "work" })]
	var callees []string
	for _, c := range work.Calls[0].Measured.Callees {
		callees = append(callees, fmt.Sprint(m.Symbols[c.Symbol].Name, " ", c.Share))
	}
	testenv.Equal(t, callees, []string{"often 0.75", "rarely 0.25"})
	branch := &work.Stmts[slices.IndexFunc(work.Stmts, func(s ir.Stmt) bool { return s.Kind == ir.StmtIf })]
	chance, _ := work.Outcomes(branch)
	testenv.Equal(t, chance, float32((float64(runs*(n-1))+0.25)/(float64(runs*n)+0.5)))
}

func TestThreadsAndProcessesCountTogether(t *testing.T) {
	m := parse(t, "Threads.h", calls+`
static repeat(W_ times) {
  call work(8);
  if (times == 1) { return (); }
  jump repeat(times - 1);
}
main() {
  (W_ other) = call thread_fork(repeat, 20000);
  call repeat(20000);
  call thread_join(other);
  return (0);
}`)
	testenv.EachTarget(t, func(t *testing.T, target string) {
		const processes = 3
		file := filepath.Join(t.TempDir(), "counts")
		program := testprogram.Build(t, m, cmmc.Options{Target: target, ProfileGenerate: file})
		var running []*exec.Cmd
		for range processes {
			cmd := testenv.Command(t, target, program)
			cmd.Env = append(cmd.Environ(), "CMMC_CAPABILITIES=2")
			testenv.Check(t, cmd.Start())
			running = append(running, cmd)
		}
		for _, cmd := range running {
			testenv.Check(t, cmd.Wait())
		}
		expectCounts(t, m, file, processes*40000, 8)
	})
}

func TestObjectsCountInACProgram(t *testing.T) {
	m := parse(t, "Cmm.h", calls+`export "C" first() returns (W_) { (W_ sum) = call work(8); return (sum); }`)
	other := parse(t, "Cmm.h", `export "C" second(W_ x) returns (W_) { (x) = call (%select(x, one, two))(); return (x); }
		static one() { return (1); } static two() { return (2); }`)
	testenv.EachTarget(t, func(t *testing.T, target string) {
		dir := t.TempDir()
		file, program := filepath.Join(dir, "counts"), filepath.Join(dir, "program")
		args := []string{"-o", program, testenv.WriteFile(t, dir, "main.c", `long first(void), second(long);
			int main(void) { return second(1) + first() + first() != 33; }`)}
		for i, part := range []*ir.Module{m, other} {
			object, err := cmmc.Object(part, &cmmc.Options{Target: target, ProfileGenerate: file, Debug: true})
			testenv.Check(t, err)
			args = append(args, testenv.WriteFile(t, dir, fmt.Sprint(i, ".o"), object))
		}
		testenv.Output(t, exec.Command(testenv.CrossTool(t, target, "gcc"), args...))
		testenv.Output(t, testenv.Command(t, target, program))
		expectCounts(t, m, file, 2, 8)
	})
}

func load(t *testing.T, m *ir.Module, options cmmc.Options) (*cmmc.Module, func(int) int) {
	t.Helper()
	options.Verify = true
	loaded, err := cmmc.Load(m, &options)
	testenv.Check(t, err)
	work, err := cmmc.Lookup[func(int) int](loaded, "work")
	testenv.Check(t, err)
	return loaded, work
}

func TestLoadedCodeCountsAndIsLoadedAgain(t *testing.T) {
	testenv.NeedsLinux(t)
	m, file := parse(t, "Cmm.h", calls), filepath.Join(t.TempDir(), "counts")
	before := m.String()
	counting, work := load(t, m, cmmc.Options{ProfileGenerate: file})
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			for range 1000 {
				work(16)
			}
		})
	}
	callers.Wait()
	expectCounts(t, m, file, 4000, 16)
	_, guided := load(t, m, cmmc.Options{ProfileUse: file})
	testenv.Equal(t, guided(16), 32)
	testenv.Equal(t, m.String(), before)

	isMapped := func() bool { return strings.Contains(testenv.ReadFile(t, "/proc/self/maps"), file) }
	testenv.Equal(t, isMapped(), true)
	testenv.Check(t, counting.Close())
	for start := time.Now(); isMapped(); time.Sleep(time.Millisecond) {
		if time.Since(start) > time.Minute {
			t.Fatal("the profile stays mapped after its module is closed")
		}
	}
}

func TestLoadRefusesAFileThatItCannotCountIn(t *testing.T) {
	testenv.NeedsLinux(t)
	m, dir := parse(t, "Cmm.h", calls), t.TempDir()
	for file, want := range map[string]string{
		testenv.WriteFile(t, dir, "notes", "notes"): "which is not a profile",
		filepath.Join(dir, "absent", "counts"):      "cannot write the profile",
	} {
		if _, err := cmmc.Load(m, &cmmc.Options{ProfileGenerate: file}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", file, err, want)
		}
	}
}

func TestDamagedProfileIsRefusedOrHarmless(t *testing.T) {
	testenv.NeedsLinux(t)
	m, file := parse(t, "Cmm.h", calls), filepath.Join(t.TempDir(), "counts")
	_, work := load(t, m, cmmc.Options{ProfileGenerate: file})
	work(100)
	sound, random := []byte(testenv.ReadFile(t, file)), rand.New(rand.NewPCG(1, 2))
	file += "-damaged"
	refused, accepted := 0, 0
	for range testenv.MoreInCI(200, 2000) {
		damaged := slices.Clone(sound)
		for range 1 + random.IntN(3) {
			damaged[random.IntN(len(damaged))] ^= byte(1 + random.IntN(255))
		}
		if random.IntN(8) == 0 {
			damaged = damaged[:random.IntN(len(damaged))]
		}
		testenv.Check(t, os.WriteFile(file, damaged, 0o600))
		if _, err := profile.Parse(damaged); err != nil {
			refused++
			continue
		}
		accepted++
		loaded, guided := load(t, m, cmmc.Options{ProfileUse: file})
		testenv.Equal(t, guided(100), 200)
		testenv.Check(t, loaded.Close())
	}
	if refused == 0 || accepted == 0 {
		t.Errorf("%d were refused and %d accepted; want some of each", refused, accepted)
	}
}
