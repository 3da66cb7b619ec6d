// Package parallel spreads loops over the cores that GOMAXPROCS allows.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// lent counts the cores in use beyond the first.
var lent atomic.Int64

// For calls body(i) for i in [0, n), starting them in order. After an error it
// starts no more, and returns the error with the lowest i.
//
// The caller works too, and helpers join only while cores are free. Loops may
// therefore nest: an inner one runs serially until the outer one runs dry.
func For(n int, body func(i int) error) error {
	l := &loop{n: int64(n), body: body, spare: int64(runtime.GOMAXPROCS(0) - 1)}
	l.work()
	lent.Add(-1)
	l.helpers.Wait()
	lent.Add(1)
	return l.err
}

// Each is For with a body that cannot fail.
func Each(n int, body func(i int)) {
	_ = For(n, func(i int) error { body(i); return nil })
}

type loop struct {
	n, spare int64
	body     func(int) error
	next     atomic.Int64
	helpers  sync.WaitGroup

	mu       sync.Mutex
	err      error
	errIndex int64
}

func (l *loop) work() {
	for i := l.next.Add(1) - 1; i < l.n; i = l.next.Add(1) - 1 {
		if used := lent.Load(); i+1 < l.n && used < l.spare && lent.CompareAndSwap(used, used+1) {
			l.helpers.Go(func() {
				defer lent.Add(-1)
				l.work()
			})
		}
		if err := l.body(int(i)); err != nil {
			l.fail(i, err)
		}
	}
}

func (l *loop) fail(i int64, err error) {
	l.next.Store(l.n)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err == nil || i < l.errIndex {
		l.err, l.errIndex = err, i
	}
}
