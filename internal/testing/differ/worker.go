package differ

import (
	"bytes"
	"encoding/gob"
	"errors"
	"io"
	"os/exec"
	"time"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/internal/testing/testenv"
)

// request asks for the outcomes of a source, or for that of an object.
type request struct {
	Source, Target string
	Object         []byte
	Limit          time.Duration
}

// Serve answers the requests of a [Worker] until there are no more.
func Serve(in io.Reader, out io.Writer) error {
	requests, replies := gob.NewDecoder(in), gob.NewEncoder(out)
	for {
		var r request
		if err := requests.Decode(&r); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := replies.Encode(r.answer()); err != nil {
			return err
		}
	}
}

func (r *request) answer() []outcome {
	if r.Object == nil {
		return outcomes(r.Source, r.Target, r.Limit, !testenv.Emulated())
	}
	var o outcome
	if loaded, err := cmmc.LoadObject(r.Object, nil); err != nil {
		o.record(0, err)
	} else {
		o.record(call(loaded, r.Limit))
	}
	return []outcome{o}
}

// Worker is a process that calls [Serve]. It is started on demand, and again if it crashes or hangs.
type Worker struct {
	Command []string

	process  *exec.Cmd
	input    io.Closer
	requests *gob.Encoder
	replies  *gob.Decoder
	stderr   bytes.Buffer
}

func (w *Worker) start() error {
	process := exec.Command(w.Command[0], w.Command[1:]...)
	w.stderr.Reset()
	process.Stderr = &w.stderr
	in, inErr := process.StdinPipe()
	out, outErr := process.StdoutPipe()
	if err := errors.Join(inErr, outErr, process.Start()); err != nil {
		return err
	}
	w.process, w.input, w.requests, w.replies = process, in, gob.NewEncoder(in), gob.NewDecoder(out)
	return nil
}

// Stop ends the process, if it runs.
func (w *Worker) Stop() {
	if w.process != nil {
		// At the end of its input it exits by itself, and a build with coverage writes its counts.
		process := w.process.Process
		defer time.AfterFunc(time.Second, func() { _ = process.Kill() }).Stop()
		_, _ = w.input.Close(), w.process.Wait() // it may have ended badly
		w.process = nil
	}
}

// compilePatience is the time that a request may take besides running its program.
const compilePatience = 30 * time.Second

func (w *Worker) ask(r request) (reply []outcome) {
	if w.process == nil {
		if err := w.start(); err != nil {
			return []outcome{{Flags: "worker", Err: err.Error()}}
		}
	}
	process := w.process.Process
	watchdog := time.AfterFunc(compilePatience+2*r.Limit, func() { _ = process.Kill() })
	err := errors.Join(w.requests.Encode(r), w.replies.Decode(&reply))
	if !watchdog.Stop() {
		w.Stop()
		return []outcome{{Flags: "worker", Err: "hangs"}}
	}
	if err != nil {
		w.Stop()
		return []outcome{{Flags: "worker", Err: "crashes: " + w.stderr.String()}}
	}
	return reply
}

// Isolated is a Checker that survives whatever a program does. The compiler worker runs on this
// machine. The runner is asked only if the target is another one, to run the compiled objects.
func Isolated(target string, compiler, runner *Worker) Checker {
	return func(source string, limit time.Duration) *Failure {
		list := compiler.ask(request{Source: source, Target: target, Limit: limit})
		for i, o := range list {
			if o.Object != nil {
				list[i] = runner.ask(request{Object: o.Object, Limit: limit})[0]
				list[i].Flags = o.Flags
			}
		}
		return compare(list)
	}
}
