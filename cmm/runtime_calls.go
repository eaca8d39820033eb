package cmm

// The calls of the threaded runtime. Where a method takes a Type, that is the type of the value which it
// passes on: I64 or GCPtr.

// ThreadFork runs code in a new thread, with up to five words or GCPtrs, and returns the thread's name.
func (r Runtime) ThreadFork(code Value, args ...Value) Value {
	return r.f.enter().runCode("thread_fork", code, args).word(I64)
}

// ThreadSelf is the name of this thread.
func (r Runtime) ThreadSelf() Value { return r.f.enter().callRuntime("thread_self", "").word(I64) }

// ThreadYield lets the other threads run.
func (r Runtime) ThreadYield() { r.f.enter().callRuntime("thread_yield", "") }

// ThreadJoin waits until a thread has ended.
func (r Runtime) ThreadJoin(thread Value) { r.f.enter().callRuntime("thread_join", "w", thread) }

// ThreadJoinWithin is ThreadJoin for at most so many nanoseconds.
func (r Runtime) ThreadJoinWithin(thread, limit Value) (status Value) {
	return r.f.enter().callRuntime("thread_join_within", "ww", thread, limit).word(I64)
}

// ThreadSleep waits for a time.
func (r Runtime) ThreadSleep(nanoseconds Value) {
	r.f.enter().callRuntime("thread_sleep", "w", nanoseconds)
}

// ThreadKill throws an exception in another thread.
func (r Runtime) ThreadKill(thread, exception Value) {
	r.f.enter().callRuntime("thread_kill", "wp", thread, exception)
}

// ThreadShield puts kills off, and returns the level that was in force.
func (r Runtime) ThreadShield(level Value) Value {
	return r.f.enter().callRuntime("thread_shield", "w", level).word(I64)
}

// ThreadBind keeps this thread on its OS thread.
func (r Runtime) ThreadBind() { r.f.enter().callRuntime("thread_bind", "") }

// ThreadSetLocal sets this thread's own GCPtr.
func (r Runtime) ThreadSetLocal(value Value) {
	r.f.enter().callRuntime("thread_set_local", "p", value)
}

// ThreadLocal is this thread's own GCPtr.
func (r Runtime) ThreadLocal() Value {
	return r.f.enter().callRuntime("thread_local", "").word(GCPtr)
}

// ThreadStackBytes is the size of this thread's stack.
func (r Runtime) ThreadStackBytes() Value {
	return r.f.enter().callRuntime("thread_stack_bytes", "").word(I64)
}

// TimeNow is the nanoseconds on the clock that sleeps use.
func (r Runtime) TimeNow() Value { return r.f.enter().callRuntime("time_now", "").word(I64) }

// MVarNew makes an empty MVar for GCPtrs.
func (r Runtime) MVarNew() Value { return r.f.enter().callRuntime("mvar_new", "").word(GCPtr) }

// MVarNewWord makes an empty MVar for plain words.
func (r Runtime) MVarNewWord() Value {
	return r.f.enter().callRuntime("mvar_new_word", "").word(GCPtr)
}

// MVarPut waits until the MVar is empty, and fills it.
func (r Runtime) MVarPut(mvar, value Value) {
	r.f.enter().callRuntime("mvar_put", "pp", mvar, value)
}

// MVarTake waits until the MVar is full, and empties it.
func (r Runtime) MVarTake(t Type, mvar Value) Value {
	return r.f.enter().callRuntime("mvar_take", "p", mvar).word(t)
}

// MVarTryPut is MVarPut that never waits.
func (r Runtime) MVarTryPut(mvar, value Value) (done Value) {
	return r.f.enter().callRuntime("mvar_try_put", "pp", mvar, value).word(I64)
}

// MVarTryTake is MVarTake that never waits.
func (r Runtime) MVarTryTake(t Type, mvar Value) (result, done Value) {
	return r.f.enter().callRuntime("mvar_try_take", "p", mvar).wordAndFlag(t)
}

// MVarPutWithin is MVarPut for at most so many nanoseconds.
func (r Runtime) MVarPutWithin(mvar, value, limit Value) (status Value) {
	return r.f.enter().callRuntime("mvar_put_within", "ppw", mvar, value, limit).word(I64)
}

// MVarTakeWithin is MVarTake for at most so many nanoseconds.
func (r Runtime) MVarTakeWithin(t Type, mvar, limit Value) (result, status Value) {
	return r.f.enter().callRuntime("mvar_take_within", "pw", mvar, limit).wordAndFlag(t)
}

// ChannelNew makes a channel of GCPtrs.
func (r Runtime) ChannelNew(capacity Value) Value {
	return r.f.enter().callRuntime("channel_new", "w", capacity).word(GCPtr)
}

// ChannelNewWord makes a channel of plain words.
func (r Runtime) ChannelNewWord(capacity Value) Value {
	return r.f.enter().callRuntime("channel_new_word", "w", capacity).word(GCPtr)
}

// ChannelPut waits for room in the channel, and adds a value.
func (r Runtime) ChannelPut(channel, value Value) (status Value) {
	return r.f.enter().callRuntime("channel_put", "pp", channel, value).word(I64)
}

// ChannelTake waits for a value of the channel.
func (r Runtime) ChannelTake(t Type, channel Value) (result, status Value) {
	return r.f.enter().callRuntime("channel_take", "p", channel).wordAndFlag(t)
}

// ChannelPutWithin is ChannelPut for at most so many nanoseconds.
func (r Runtime) ChannelPutWithin(channel, value, limit Value) (status Value) {
	return r.f.enter().callRuntime("channel_put_within", "ppw", channel, value, limit).word(I64)
}

// ChannelTakeWithin is ChannelTake for at most so many nanoseconds.
func (r Runtime) ChannelTakeWithin(t Type, channel, limit Value) (result, status Value) {
	return r.f.enter().callRuntime("channel_take_within", "pw", channel, limit).wordAndFlag(t)
}

// ChannelClose ends all waits for the channel.
func (r Runtime) ChannelClose(channel Value) {
	r.f.enter().callRuntime("channel_close", "p", channel)
}

// SignalNotify puts the number of a signal in a channel whenever it arrives, and returns 0 or minus an errno.
func (r Runtime) SignalNotify(number, channel Value) Value {
	return r.f.enter().callRuntime("signal_notify", "wp", number, channel).word(I64)
}

// MutexNew makes a mutex.
func (r Runtime) MutexNew() Value { return r.f.enter().callRuntime("mutex_new", "").word(GCPtr) }

// MutexLock waits for the mutex.
func (r Runtime) MutexLock(mutex Value) { r.f.enter().callRuntime("mutex_lock", "p", mutex) }

// MutexLockWithin is MutexLock for at most so many nanoseconds.
func (r Runtime) MutexLockWithin(mutex, limit Value) (status Value) {
	return r.f.enter().callRuntime("mutex_lock_within", "pw", mutex, limit).word(I64)
}

// MutexUnlock frees the mutex.
func (r Runtime) MutexUnlock(mutex Value) { r.f.enter().callRuntime("mutex_unlock", "p", mutex) }

// SelectNew makes a select with so many cases, all clear.
func (r Runtime) SelectNew(count Value) Value {
	return r.f.enter().callRuntime("select_new", "w", count).word(GCPtr)
}

// SelectTake sets a case that takes from an MVar or a channel.
func (r Runtime) SelectTake(choice, index, from Value) {
	r.f.enter().callRuntime("select_take", "pwp", choice, index, from)
}

// SelectPut sets a case that puts into an MVar or a channel.
func (r Runtime) SelectPut(choice, index, to, value Value) {
	r.f.enter().callRuntime("select_put", "pwpp", choice, index, to, value)
}

// SelectJoin sets a case for the end of a thread.
func (r Runtime) SelectJoin(choice, index, thread Value) {
	r.f.enter().callRuntime("select_join", "pww", choice, index, thread)
}

// SelectReadable sets a case for a descriptor that can be read.
func (r Runtime) SelectReadable(choice, index, descriptor Value) {
	r.f.enter().callRuntime("select_readable", "pww", choice, index, descriptor)
}

// SelectWritable sets a case for a descriptor that can be written.
func (r Runtime) SelectWritable(choice, index, descriptor Value) {
	r.f.enter().callRuntime("select_writable", "pww", choice, index, descriptor)
}

// SelectAfter sets a timer, from the start of each wait.
func (r Runtime) SelectAfter(choice, index, nanoseconds Value) {
	r.f.enter().callRuntime("select_after", "pww", choice, index, nanoseconds)
}

// SelectAt sets a timer by TimeNow.
func (r Runtime) SelectAt(choice, index, time Value) {
	r.f.enter().callRuntime("select_at", "pww", choice, index, time)
}

// SelectClear turns a case off.
func (r Runtime) SelectClear(choice, index Value) {
	r.f.enter().callRuntime("select_clear", "pw", choice, index)
}

// SelectWait carries out the first case that is ready, and returns its index.
func (r Runtime) SelectWait(choice Value) Value {
	return r.f.enter().callRuntime("select_wait", "p", choice).word(I64)
}

// SelectResult is the outcome of the last SelectWait.
func (r Runtime) SelectResult(t Type, choice Value) (result, status Value) {
	return r.f.enter().callRuntime("select_result", "p", choice).wordAndFlag(t)
}

// IOWaitReadable waits until a descriptor can be read. Like its kin, it returns 0 or minus an errno.
func (r Runtime) IOWaitReadable(descriptor Value) Value {
	return r.f.enter().callRuntime("io_wait_readable", "w", descriptor).word(I64)
}

// IOWaitWritable waits until a descriptor can be written.
func (r Runtime) IOWaitWritable(descriptor Value) Value {
	return r.f.enter().callRuntime("io_wait_writable", "w", descriptor).word(I64)
}

// IOWaitReadableWithin is IOWaitReadable for at most so many nanoseconds.
func (r Runtime) IOWaitReadableWithin(descriptor, limit Value) Value {
	return r.f.enter().callRuntime("io_wait_readable_within", "ww", descriptor, limit).word(I64)
}

// IOWaitWritableWithin is IOWaitWritable for at most so many nanoseconds.
func (r Runtime) IOWaitWritableWithin(descriptor, limit Value) Value {
	return r.f.enter().callRuntime("io_wait_writable_within", "ww", descriptor, limit).word(I64)
}

// IOClose closes a descriptor, and ends the waits for it.
func (r Runtime) IOClose(descriptor Value) Value {
	return r.f.enter().callRuntime("io_close", "w", descriptor).word(I64)
}

// CoroutineNew makes a coroutine that will run code(coroutine, state, value).
func (r Runtime) CoroutineNew(code, state Value) Value {
	return r.f.enter().callRuntime("coroutine_new", "wp", code, state).word(GCPtr)
}

// CoroutineResume runs a coroutine until it yields or returns.
func (r Runtime) CoroutineResume(t Type, coroutine, value Value) (result, finished Value) {
	return r.f.enter().callRuntime("coroutine_resume", "pp", coroutine, value).wordAndFlag(t)
}

// CoroutineYield goes back to the resumer, and returns the value of the next CoroutineResume.
func (r Runtime) CoroutineYield(t Type, coroutine, value Value) Value {
	return r.f.enter().callRuntime("coroutine_yield", "pp", coroutine, value).word(t)
}

// ExceptionTry calls code, and returns its result or else what it throws.
func (r Runtime) ExceptionTry(t Type, code Value, args ...Value) (result, threw Value) {
	return r.f.enter().runCode("exception_try", code, args).wordAndFlag(t)
}

// NewArray makes an array of GCPtrs.
func (r Runtime) NewArray(info, count, element Value) Value {
	return r.f.enter().callRuntime("gc_new_array", "wwp", info, count, element).word(GCPtr)
}

// NewBytes makes an array of zero bytes.
func (r Runtime) NewBytes(info, count Value) Value {
	return r.f.enter().callRuntime("gc_new_bytes", "ww", info, count).word(GCPtr)
}

// NewPinned makes an object of zeros that never moves.
func (r Runtime) NewPinned(info, bytes Value) Value {
	return r.f.enter().callRuntime("gc_new_pinned", "ww", info, bytes).word(GCPtr)
}

// CompareAndSwap stores a GCPtr in an object if the place holds expected, and returns what it held.
func (r Runtime) CompareAndSwap(object, offset, expected, value Value) Value {
	return r.f.enter().callRuntime("gc_compare_and_swap", "pwpp", object, offset, expected, value).word(GCPtr)
}

// AddRoots makes roots of some words that are in no block of [Roots].
func (r Runtime) AddRoots(address, count Value) {
	r.f.enter().callRuntime("gc_add_roots", "ww", address, count)
}

// SetImmediateTags names, a bit for each, the pointer tags of values that are no pointers.
func (r Runtime) SetImmediateTags(set Value) {
	r.f.enter().callRuntime("gc_set_immediate_tags", "w", set)
}

// Collect collects the whole heap.
func (r Runtime) Collect() { r.f.enter().callRuntime("gc_collect", "") }

// Counts gives the number of collections of each kind, and the size of the heap.
func (r Runtime) Counts() (minor, major, liveBytes Value) {
	counts := r.f.enter().callRuntime("gc_counts", "").Results(I64, I64, I64)
	return counts[0], counts[1], counts[2]
}

// IdentityHash is a word that stays the same when the object moves.
func (r Runtime) IdentityHash(object Value) Value {
	return r.f.enter().callRuntime("gc_identity_hash", "p", object).word(I64)
}

// StableNew makes a stable pointer: the address of a root that holds the object.
func (r Runtime) StableNew(object Value) Value {
	return r.f.enter().callRuntime("stable_new", "p", object).word(I64)
}

// StableFree frees a stable pointer.
func (r Runtime) StableFree(stable Value) { r.f.enter().callRuntime("stable_free", "w", stable) }

// WeakNew makes a weak reference.
func (r Runtime) WeakNew(object Value) Value {
	return r.f.enter().callRuntime("weak_new", "p", object).word(GCPtr)
}

// WeakGet is the object of a weak reference, or 0 once that has died.
func (r Runtime) WeakGet(weak Value) Value {
	return r.f.enter().callRuntime("weak_get", "p", weak).word(GCPtr)
}

// EphemeronNew makes a weak reference to the key that keeps the value alive as long as the key.
func (r Runtime) EphemeronNew(key, value Value) Value {
	return r.f.enter().callRuntime("ephemeron_new", "pp", key, value).word(GCPtr)
}

// EphemeronValue is the value of an ephemeron, or 0 once its key has died.
func (r Runtime) EphemeronValue(weak Value) Value {
	return r.f.enter().callRuntime("ephemeron_value", "p", weak).word(GCPtr)
}

// FinalizerNew has code(argument) run in a new thread after the object has died.
func (r Runtime) FinalizerNew(object, code, argument Value) Value {
	return r.f.enter().callRuntime("finalizer_new", "pww", object, code, argument).word(GCPtr)
}

// FinalizerCancel returns 1 if the finaliser will now never run.
func (r Runtime) FinalizerCancel(finalizer Value) Value {
	return r.f.enter().callRuntime("finalizer_cancel", "p", finalizer).word(I64)
}

// SetCapabilities lets so many threads run at once.
func (r Runtime) SetCapabilities(count Value) {
	r.f.enter().callRuntime("runtime_set_capabilities", "w", count)
}

// SetStackLimit bounds the stack of each thread and coroutine.
func (r Runtime) SetStackLimit(bytes Value) {
	r.f.enter().callRuntime("runtime_set_stack_limit", "w", bytes)
}

// SetHeapLimit bounds the heap.
func (r Runtime) SetHeapLimit(bytes Value) {
	r.f.enter().callRuntime("runtime_set_heap_limit", "w", bytes)
}

// SetStress turns the collector's stress mode on or off.
func (r Runtime) SetStress(on Value) { r.f.enter().callRuntime("runtime_set_stress", "w", on) }

// ExpectCalls says, by 1 or -1, that OS threads which C started may call.
func (r Runtime) ExpectCalls(change Value) {
	r.f.enter().callRuntime("runtime_expect_calls", "w", change)
}

// ExceptionThrow throws a GCPtr, and does not return.
func (r Runtime) ExceptionThrow(exception Value) {
	r.f.enter().callRuntime("exception_throw", "p", exception).NeverReturns()
}
