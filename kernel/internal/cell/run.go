package cell

import (
	"context"
	"errors"
	"fmt"
	"go/token"
	"log"
	"math/rand/v2"
	"reflect"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/goplus/ixgo"
)

// hooks declares the functions that rewritten code calls. Direct calls replace those with bodies.
const hooks = `
func __loop() {}
func __enter() {}
func __length(n, size __Int) __Int { return n }
func __at(statement __Int)
func __unchecked(statement __Int, err interface{})
func __guard(place __Int, f func()) func()
func __context(__Context) __Context
`

const maxSlice = 64 << 30 // Bytes.

var (
	errInterrupted = errors.New("interrupted")
	errTooDeep     = errors.New("stack overflow: the recursion is too deep")
)

func init() {
	// Loops and calls are too frequent for reflection.
	ixgo.RegisterDirectCalls("main", map[string]ixgo.DirectCallAdapter{
		"__loop":  func(ixgo.DirectCallContext) { goroutines.obey() },
		"__enter": func(ixgo.DirectCallContext) { goroutines.obey(); checkDepth() },
		"__length": func(c ixgo.DirectCallContext) {
			n := ixgo.DirectCallArg[int](c, 0)
			if size := float64(n) * float64(ixgo.DirectCallArg[int](c, 1)); size > maxSlice {
				panic(fmt.Sprintf("make: %.3g bytes are past the kernel's limit of %d GiB for a slice", size, maxSlice>>30))
			}
			c.SetResult(n)
		},
	})
}

// checkDepth panics well before Go's own limit, which would end the process.
// Counting frames is slow, so it is left to one call in thousands.
func checkDepth() {
	const maxFrames = 500_000
	if rand.Uint32()%4096 == 0 && runtime.Callers(maxFrames, make([]uintptr, 1)) > 0 {
		panic(errTooDeep)
	}
}

// bindRuntime supplies the hooks, and replaces what would end or hold up the process.
func (s *Session) bindRuntime() {
	exit := func(code int) { panic(fmt.Sprintf("exit status %d, which ends only the cell", code)) }
	for name, f := range map[string]any{
		"main.__at": func(frame *ixgo.Frame, statement int) {
			goroutines.obey()
			r := s.running.Load()
			r.chunk.Load().frame.Store(frame)
			r.chunk.Load().reached.Store(int64(statement))
			r.obey()
			r.chunk.Load().begun.Store(int64(statement))
		},
		"main.__unchecked": func(statement int, err any) {
			if r := s.running.Load(); err != nil && r.ctx.Err() == nil {
				goroutines.obey()
				warn("line %d: unchecked error: %v", r.chunk.Load().places[statement].Line, err)
			}
		},
		"main.__guard":   func(place int, f func()) func() { return s.running.Load().guard(token.Pos(place), f) },
		"main.__context": func(ctx context.Context) context.Context { return s.running.Load().join(ctx) },
		"time.Sleep": func(d time.Duration) {
			select {
			case <-time.After(d):
			case <-s.running.Load().ctx.Done():
				panic(errInterrupted)
			}
		},
		"os.Exit":               exit,
		"log.Fatal":             log.Panic,
		"log.Fatalf":            log.Panicf,
		"log.Fatalln":           log.Panicln,
		"(*log.Logger).Fatal":   (*log.Logger).Panic,
		"(*log.Logger).Fatalf":  (*log.Logger).Panicf,
		"(*log.Logger).Fatalln": (*log.Logger).Panicln,
		"runtime.Goexit":        runtime.Goexit,
	} {
		s.machine.ixgo.RegisterExternal(name, f)
	}
	s.machine.ixgo.SetPanic(func(info *ixgo.PanicInfo) {
		s.machine.lastPanic.Store(&mistake{info.Position(), info.Error.Error()})
	})
}

// run is one evaluation of a cell.
type run struct {
	session *Session
	ctx     context.Context
	cancel  context.CancelCauseFunc
	chunk   atomic.Pointer[chunk]
	joined  atomic.Pointer[joined] // The latest, which a loop is likely to need again.

	mu       sync.Mutex
	finished bool
}

func (s *Session) start(ctx context.Context) *run {
	r := &run{session: s}
	r.ctx, r.cancel = context.WithCancelCause(ctx) // It outlives the cell, as its goroutines may.
	s.running.Store(r)
	return r
}

func (r *run) finish() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.finished = true
}

func (r *run) obey() {
	if r.ctx.Err() != nil {
		panic(errInterrupted)
	}
}

// joined is a cell's own context, which also ends with the run and has its values.
type joined struct {
	context.Context
	own context.Context
	run *run
}

func (j *joined) Value(key any) any {
	if value := j.Context.Value(key); value != nil {
		return value
	}
	return j.run.ctx.Value(key)
}

func (r *run) join(own context.Context) context.Context {
	r.obey()
	if j, ok := own.(*joined); own == nil || ok && j.run == r {
		return own
	}
	if j := r.joined.Load(); j != nil && reflect.ValueOf(own).Comparable() && j.own == own {
		return j
	}
	ctx, cancel := context.WithCancel(own)
	forget := context.AfterFunc(r.ctx, cancel)
	context.AfterFunc(ctx, func() { forget() })
	j := &joined{ctx, own, r}
	r.joined.Store(j)
	return j
}

// returned carries the error with which a cell's last call has failed.
type returned struct{ error }

// do runs code of a chunk on a goroutine of its own. After an interrupt, it first
// lets calls that have a context end in good order, and then stops all interpreted
// code. A goroutine that is blocked for good is left behind.
func (r *run) do(f func(), c *chunk) *Error {
	done := make(chan any, 1)
	go goroutines.run(f, func(fault any) { done <- fault })
	var fault any
	wait := func(limit <-chan time.Time, interrupt <-chan struct{}) bool {
		select {
		case fault = <-done:
			return true
		case <-limit:
		case <-interrupt:
		}
		return false
	}
	ended := wait(nil, r.ctx.Done())
	if r.ctx.Err() == nil {
		return r.failure(fault, c)
	}
	ended = ended || wait(time.After(100*time.Millisecond), nil)
	defer goroutines.stopAll()()
	patience := 400 * time.Millisecond
	if r.joined.Load() != nil {
		patience = 3 * time.Second // For a slow step of training.
	}
	ended = ended || wait(time.After(patience), nil)
	if failure, ok := errors.AsType[*Error](context.Cause(r.ctx)); ok {
		return failure
	}
	message := "interrupted"
	if !ended {
		message += "; the statement was blocked, and will stop if it ever wakes"
	}
	return r.session.report("Interrupt", []mistake{{c.statementAt(), message}})
}

func (c *chunk) statementAt() token.Position {
	at := c.places[min(int(c.begun.Load()), len(c.places)-1)]
	at.Column = 0
	return at
}

// failure turns what a chunk has panicked with, if anything, into an error.
func (r *run) failure(fault any, c *chunk) *Error {
	if fault == nil {
		return nil
	}
	at := c.statementAt()
	if err, ok := fault.(returned); ok {
		return r.session.report("Error", []mistake{{at, fmt.Sprint(err.error)}})
	}
	if frame := c.frame.Load(); frame != nil { // It knows the line within a loop or a block.
		for _, f := range frame.CallerFrames() {
			if f.File == at.Filename && f.Line > at.Line {
				at.Line = f.Line
			}
		}
	}
	return r.session.report("Panic", r.trace(fault, at, ""))
}

// trace places a panic in the cell and, if that is elsewhere, where it began.
func (r *run) trace(fault any, at token.Position, prefix string) []mistake {
	message := fmt.Sprint(fault)
	if p, ok := fault.(ixgo.PanicError); ok {
		message = fmt.Sprint(p.Value)
	}
	trace := []mistake{{at, prefix + message}}
	if origin := r.session.machine.lastPanic.Swap(nil); origin != nil && origin.message == fmt.Sprint(fault) {
		if _, inCell := r.session.sources.Load(origin.at.Filename); inCell {
			trace = append(trace, mistake{origin.at, "it began here"})
		}
	}
	return trace
}

// guard returns f for a new goroutine. Its panic fails the cell that has started it,
// which might otherwise wait for it for ever, or is printed if that cell has ended.
func (r *run) guard(place token.Pos, f func()) func() {
	return func() {
		goroutines.run(f, func(fault any) {
			if err, _ := fault.(error); fault == nil || errors.Is(err, errInterrupted) {
				return
			}
			failure := r.session.report("Panic", r.trace(fault, r.session.machine.fset.Position(place), "a goroutine panicked: "))
			r.mu.Lock()
			defer r.mu.Unlock()
			if !r.finished && r.ctx.Err() == nil {
				r.cancel(failure)
				return
			}
			for _, line := range failure.Trace {
				warn("%s", line)
			}
		})
	}
}

// goroutines is those that run cells' code. The hooks that consult it are the
// process's, so an interrupt reaches all sessions.
var goroutines = roster{stopped: map[uint64]bool{}}

type roster struct {
	alarms atomic.Int64 // Zero if no goroutine has to stop, which is quick to see.

	mu       sync.Mutex
	stopped  map[uint64]bool // By goroutine.
	sweeping int             // While positive, goroutines that compiled code has started stop too.
}

// run calls f, and then end with what f has panicked with.
func (g *roster) run(f func(), end func(fault any)) {
	id := ixgo.GoroutineID()
	g.mu.Lock()
	g.stopped[id] = false
	g.mu.Unlock()
	defer func() {
		g.mu.Lock()
		if g.stopped[id] {
			g.alarms.Add(-1)
		}
		delete(g.stopped, id)
		g.mu.Unlock()
		end(recover())
	}()
	f()
}

// stopAll makes the present goroutines panic at their next hook, and all others until release.
func (g *roster) stopAll() (release func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for id, already := range g.stopped {
		if !already {
			g.stopped[id] = true
			g.alarms.Add(1)
		}
	}
	g.sweeping++
	g.alarms.Add(1)
	return func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.sweeping--
		g.alarms.Add(-1)
	}
}

func (g *roster) obey() {
	if g.alarms.Load() == 0 {
		return
	}
	g.mu.Lock()
	stop := g.sweeping > 0 || g.stopped[ixgo.GoroutineID()]
	g.mu.Unlock()
	if stop {
		panic(errInterrupted)
	}
}
