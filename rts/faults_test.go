//go:build linux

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
	{name: "a timer's thread waits behind all others", file: "sched/timer.cmm",
		old: "call promote_newest(woken);", fileTest: "threads/timers-go-first"},
	{name: "a select puts the wrong value", file: "sched/select.cmm",
		old: "if (puts != 0) {", new: "if (puts == 2) {"},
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
		old: "{ ccall hand_on(cap, 1); }", new: "{}", fileTest: "threads/fairness"},
	{name: "spare OS threads stay", file: "sched/task.cmm",
		old: "if (time < deadline) { goto wait; }", new: "goto wait;", fileTest: "process/spare-os-threads"},

	{name: "the barrier overlooks old objects", file: "gc/barrier.cmm",
		old: "Cap_watched_start(cap) = start;", new: "Cap_watched_start(cap) = W_[fibers_start];"},
	{name: "the barrier takes every full slot for logged", file: "gc/barrier.cmm",
		old: "if (IS_YOUNG(old) &&", new: "if (old != NULL &&"},
	{name: "a swap has no barrier", file: "include/Threads.h",
		old: "ccall cmmc_write_barrier(BaseReg, address, value);        \\", new: "\\"},
	{name: "the first stores of a fixed object are overlooked", file: "gc/fixed.cmm",
		old: "ccall add_job(worker + COPY_JOBS, Fresh_start(entry), Fresh_end(entry));"},
	{name: "a slot that points at a pinned object is forgotten", file: "gc/pinning.cmm",
		old: "{ ccall vector_push(Worker_held_slots(worker), slot); }", new: "{}"},
	{name: "a thread's local is no root", file: "gc/roots.cmm",
		old: "jump scan_root(worker, thread + FIBER_LOCAL, 0);", new: "return ();"},
	{name: "marking skips the clean chunks of a stack", file: "gc/roots.cmm",
		old: "limit = Underflow_limit(frame);\n", new: "limit = Underflow_limit(frame);\n" +
			"if (Underflow_scanned(frame) != 0) { Underflow_scanned(frame) = W_[cycle_number]; }\n"},
	{name: "every large chunk of stack is taken for barren", file: "gc/roots.cmm",
		old: "if (IS_WATCHED(W_[slot])) { return (0); }"},
	{name: "marking skips stable pointers", file: "gc/mark.cmm",
		old: "if (i == Vector_count(stable_batches)) { return (); }", new: "if (i == 0) { return (); }"},
	{name: "marking skips threads that have not run", file: "gc/mark.cmm",
		old: "ccall add_job(OWN_WORKER + MARK_JOBS, W_[fibers_start] + THREADS_JOB, W_[fibers_next]);"},
	{name: "slots that were claimed before marking stay white", file: "gc/mark.cmm",
		old: "call visit_workers(settle_allocators, 1);"},
	{name: "objects that are promoted during marking stay white", file: "gc/spans.cmm",
		old: "if (IS_TRACING) { prim %fetch_or_relaxed64(marks, free); }"},
	{name: "a large object that is made during marking stays white", file: "gc/spans.cmm",
		old: "W_[SPAN_MARKS(span, 0)] = IS_TRACING;"},
	{name: "marking does not scan an old coroutine", file: "gc/coroutines.cmm",
		old: "{ ccall push_job(worker + MARK_JOBS, fiber + FIBER_JOB, 0); }", new: "{}"},
	{name: "compaction moves what a stack points at", file: "gc/compact.cmm",
		old: "if (Span_rooted(span) == 0) {", new: "if (Span_rooted(span) != 2) {"},
	{name: "compaction forgets the slots of what it has moved", file: "gc/compact.cmm",
		old: "call trace_old(OWN_WORKER, slot, W_[slot]) OUT_OF_LINE;"},
	{name: "compaction changes a hash", file: "gc/compact.cmm",
		old: "if (Span_hash_taken(span) != 0) {", new: "if (Span_hash_taken(span) == 2) {"},
	{name: "promotion changes a hash", file: "gc/hash.cmm",
		old: "Stored_hash(copy) = HASH_OF(ticket);", new: "Stored_hash(copy) = HASH_OF(copy);"},
	{name: "an ephemeron sleeps although its key is marked", file: "gc/weak.cmm",
		old: "ccall vector_push(Worker_woken_spans(worker), span);"},
	{name: "a dead key can be read while others are cleared", file: "gc/weak.cmm",
		old: "if (span != -1) { return (NULL); }"},
	{name: "a record that has gone back gets an old name again", file: "sched/fiber.cmm",
		old: "Batch_name(batch) = MAX(Batch_name(batch), Fiber_name(fiber));", fileTest: "threads/names"},
	{name: "a young object moves although a global points into it", file: "gc/pinning.cmm",
		old: "call suspect_variables(limit) OUT_OF_LINE;", fileTest: "threads/global-cursor"},
	{name: "an old object dies although a global points into it", file: "gc/roots.cmm",
		old: "call trace_variables(worker) OUT_OF_LINE;", fileTest: "threads/global-cursor"},
	{name: "a finaliser never runs", file: "gc/weak.cmm",
		old: "ccall vector_push(ready_finalizers, weak);"},
	{name: "nobody waits for finalisers when descriptors are scarce", file: "gc/finalizers.cmm",
		old: "call thread_sleep(NAP_NANOSECONDS);", fileTest: "process/slow-finalisers"},
	{name: "a sweep frees spans that are newer than it", file: "gc/spans.cmm",
		old: "Span_sweep(span) = W_[sweep_number];", new: "Span_sweep(span) = W_[sweep_number] - 1;"},
	{name: "an idle program keeps its garbage", file: "gc/scavenger.cmm",
		old: "is_affordable != 0 &&", new: "is_affordable == 2 &&", fileTest: "process/memory-goes-back"},
}

// Without -faults, this only checks that each still fits the source.
func TestPlantedFaultsAreCaught(t *testing.T) {
	for _, f := range faults {
		t.Run(f.name, func(t *testing.T) {
			changeRuntime(t, f.file, f.old, f.new)
			if *plantFaults && !f.isCaught(t) {
				t.Error("no test caught it")
			}
		})
	}
}

// changeRuntime replaces some text in a file of the runtime, until the test ends.
func changeRuntime(t *testing.T, file, old, replacement string) {
	t.Helper()
	before := rts.Sources
	text, err := fs.ReadFile(before, file)
	testenv.Check(t, err)
	if count := strings.Count(string(text), old); count != 1 {
		t.Fatalf("%s has %q %d times, not once", file, old, count)
	}
	changed := strings.Replace(string(text), old, replacement, 1)
	rts.Sources = overlay{before, fstest.MapFS{file: {Data: []byte(changed)}}}
	t.Cleanup(func() { rts.Sources = before })
}

func (f fault) isCaught(t *testing.T) bool {
	const hangs, seeds = 10 * time.Second, 1000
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
