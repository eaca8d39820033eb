package rts_test

import (
	"flag"
	"io/fs"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/cmmc/cmmc/internal/testing/testenv"
	"github.com/cmmc/cmmc/rts"
)

var plantFaults = flag.Bool("faults", false, "plant each fault in the runtime, and check that a test catches it")

// fault is a mistake to plant in a file of the runtime. The random program must catch it, or else the
// file test of testdata/run that it names.
type fault struct{ name, file, old, new, fileTest string }

var faults = []fault{
	{name: "an object is used without being owned", file: "sched/lock.cmm",
		old: "if (Owner(object) != Cap_index(cap)) { ccall take_over(cap, object); }"},
	{name: "a visitor does not wait for the capability to leave", file: "sched/lock.cmm",
		old: "if (inside != 0) {", new: "if (inside == 2) {"},
	{name: "a woken thread is not scanned", file: "sched/wait.cmm",
		old: "  MARK_DIRTY(BaseReg, thread)\n", new: "\n"},
	{name: "a wait that times out stays in its ring", file: "sched/wait.cmm",
		old: "call leave_ring(Fiber_awaited(thread), Fiber_wait(thread), thread);"},
	{name: "a wait begins although a kill is pending", file: "sched/wait.cmm",
		old: "if (Fiber_killed(CurrentTSO) != 0 &&", new: "if (Fiber_killed(CurrentTSO) == 2 &&", fileTest: "threads/shields"},
	{name: "a kill lands after a wait that has had its effect", file: "sched/kill.cmm",
		old: "if (status != INTERRUPTED) {", new: "if (status == NOT_WAITING) {"},
	{name: "a kill leaves a timer behind", file: "sched/kill.cmm",
		old: "{ call cancel_timer(Fiber_sp(thread)); }", new: "{}"},
	{name: "a timer fires early", file: "sched/timer.cmm",
		old: "return (time + MIN(nanoseconds, LONGEST_WAIT));", new: "return (time + MIN(nanoseconds, LONGEST_WAIT) / 2);"},
	{name: "the heap of timers is out of order", file: "sched/timer.cmm",
		old: "(Entry_deadline(cap, other + 1) < Entry_deadline(cap, other))", new: "0", fileTest: "threads/scheduling"},
	{name: "two cases of a select both win", file: "sched/select.cmm",
		old: "if (reason == IN_SELECT) {", new: "if (reason != NOT_WAITING) {"},
	{name: "a waiter behind a decided case is forgotten", file: "sched/select.cmm",
		old: "if (Fiber_wait(node) != IS_CASE) { return (node); }", new: "if (Fiber_wait(node) != IS_CASE) { return (NULL); }"},
	{name: "closing a channel wakes no taker", file: "sched/channel.cmm",
		old: "call wake_all(channel, NULL, WAIT_CLOSED);"},
	{name: "a value for a taker is no root", file: "sched/channel.cmm",
		old: "Fiber_value_is_root(taker) = Holds_pointers(channel);"},
	{name: "a mutex wakes only one waiter ever", file: "sched/mutex.cmm",
		old: "if (tries != 0) { Mutex_has_woken(mutex) = 0; }"},
	{name: "a thief takes one thread too many", file: "sched/steal.cmm",
		old: "(Queue_length(victim) + 1) / 2", new: "Queue_length(victim) + 1"},
	{name: "no thread counts as busy", file: "sched/scheduler.cmm",
		old: "{ Fiber_awaited(thread) = long_turn; }", new: "{}", fileTest: "threads/fairness"},
	{name: "busy threads starve", file: "sched/scheduler.cmm",
		old: "Cap_served_busy(BaseReg) == 0 &&", new: "Cap_served_busy(BaseReg) == 2 &&", fileTest: "threads/fairness"},
	{name: "calls from C never give way", file: "sched/foreign.cmm",
		old: "{ ccall hand_on(task, cap, 1); }", new: "{}", fileTest: "threads/fairness"},
	{name: "spare OS threads stay", file: "sched/task.cmm",
		old: "if (time < deadline) { goto wait; }", new: "goto wait;", fileTest: "process/spare-os-threads"},
}

// Without -faults, this only checks that each still fits the source.
func TestPlantedFaultsAreCaught(t *testing.T) {
	sound := rts.Sources
	defer func() { rts.Sources = sound }()
	for _, f := range faults {
		t.Run(f.name, func(t *testing.T) {
			text, err := fs.ReadFile(sound, f.file)
			testenv.Check(t, err)
			if count := strings.Count(string(text), f.old); count != 1 {
				t.Fatalf("%s has %q %d times, not once", f.file, f.old, count)
			}
			if !*plantFaults {
				return
			}
			changed := strings.Replace(string(text), f.old, f.new, 1)
			rts.Sources = overlay{sound, fstest.MapFS{f.file: {Data: []byte(changed)}}}
			if !f.isCaught(t) {
				t.Error("no test caught it")
			}
		})
	}
}

func (f fault) isCaught(t *testing.T) bool {
	const hangs, seeds = 10 * time.Second, 3000
	if f.fileTest != "" {
		path := "../testdata/run/" + f.fileTest
		p := build(t, runtime.GOARCH, path+".cmm", false)
		cmd := p.command(t, nil)
		defer killAfter(cmd, hangs).Stop()
		out, _ := cmd.Output() // some end with an error on purpose
		return string(out) != testenv.ReadFile(t, path+".out")
	}
	p := build(t, runtime.GOARCH, "testdata/random.cmm", false)
	for seed := range seeds {
		if err := p.runRandom(t, seed, hangs); err != nil {
			t.Logf("%.200s", err)
			return true
		}
	}
	return false
}

// overlay is a file system in which some files have changed.
type overlay struct{ base, changed fs.FS }

func (o overlay) Open(name string) (fs.File, error) {
	if file, err := o.changed.Open(name); err == nil {
		return file, nil
	}
	return o.base.Open(name)
}
