// Package cell evaluates notebook cells, which mix Go's imports, declarations and
// statements, on the interpreter ixgo.
//
// A cell is cut into chunks of declarations or of statements. Each chunk becomes a
// small package main that declares only the earlier names that it mentions, so its
// cost does not grow with the session. Variables and functions live in slots, which
// every such package sees as globals at the same addresses. All of a cell's chunks
// are type-checked before the first one runs.
package cell

import (
	"context"
	"fmt"
	"go/types"
	"maps"
	"os"
	"reflect"
	"sync"
	"sync/atomic"
)

// Session holds what cells have defined. Its methods must not run concurrently,
// but the goroutines that cells start may go on beside them.
type Session struct {
	machine  *machine
	names    map[string]symbol
	replaced map[string]bool // Names of types that have been declared more than once.
	slots    int
	sources  sync.Map // From a cell's name to its text.
	running  atomic.Pointer[run]
}

// meaning is what a name stands for. One of its fields is set.
type meaning struct {
	pkg    *types.Package
	slot   *slot
	object types.Object // A constant, a type or a generic function.
}

// symbol is a name's entry in a session. The zero value means nothing.
type symbol struct {
	meaning
	needs       units        // Where the types that it mentions were declared.
	declaration *declaration // Nil for imports and variables.
}

// slot is the storage of a variable or a function. A name keeps its slot when it is
// defined again with the same type, so that earlier functions see the new value.
type slot struct {
	global  string // Unique in the session.
	typ     types.Type
	address reflect.Value // Invalid until the first chunk that has it is linked.
}

func (s *Session) newSlot(name string, t types.Type) *slot {
	s.slots++
	return &slot{global: fmt.Sprintf("%s__%d", name, s.slots), typ: t}
}

// New returns a session in which the given packages need no import.
func New(imports ...string) (*Session, error) {
	s := &Session{machine: newMachine(), names: map[string]symbol{}, replaced: map[string]bool{}}
	s.bindRuntime()
	for _, path := range imports {
		pkg, err := s.machine.load(path)
		if err != nil {
			return nil, err
		}
		s.names[pkg.Name()] = symbol{meaning: meaning{pkg: pkg}}
	}
	return s, nil
}

// Preload does now the work of the first import of a package.
func (s *Session) Preload(path string) error {
	_, err := s.machine.load(path)
	return err
}

// Define gives cells a variable, whose type has no names but those of built-in packages.
func (s *Session) Define(name string, value any) {
	address := reflect.New(reflect.TypeOf(value))
	address.Elem().Set(reflect.ValueOf(value))
	slot := s.newSlot(name, s.machine.typeOf(address.Type().Elem()))
	slot.address = address
	s.names[name] = symbol{meaning: meaning{slot: slot}}
}

// Eval runs a cell. If that ends in an expression, show gets its values, but for a
// final error, which fails the cell unless it is nil.
//
// Ending ctx interrupts the cell and every goroutine that cells have started. Calls
// that take a context get one that ends with ctx and has its values. Whatever the
// cell has defined by the time that it fails stays defined.
func (s *Session) Eval(ctx context.Context, name, source string, show func(values []any)) (failure *Error) {
	defer func() {
		if fault := recover(); fault != nil {
			failure = &Error{Kind: "InternalError", Message: fmt.Sprint("the interpreter cannot run this cell: ", fault)}
		}
	}()
	s.sources.Store(name, source)
	chunks, failure := s.compile(name, source)
	if failure != nil {
		return failure
	}
	r := s.start(ctx)
	defer r.finish()
	for _, c := range chunks {
		if failure := s.execute(r, c); failure != nil {
			return failure
		}
	}
	if len(chunks) == 0 {
		return nil
	}
	last := chunks[len(chunks)-1]
	var values []any
	for _, result := range last.results {
		values = append(values, result.address.Elem().Interface())
	}
	if len(values) == 0 {
		return nil
	}
	return r.do(func() {
		if n := len(values) - 1; last.fallible && values[n] != nil {
			panic(returned{values[n].(error)})
		} else if last.fallible {
			values = values[:n]
		}
		if len(values) > 0 && !last.quiet {
			show(values)
		}
	}, last)
}

func (s *Session) compile(name, source string) ([]*chunk, *Error) {
	parsed := parse(s.machine.fset, name, source)
	if len(parsed.mistakes) > 0 {
		return nil, s.report("SyntaxError", parsed.mistakes)
	}
	d := s.newDraft()
	chunks := d.plan(parsed)
	for _, c := range chunks {
		if len(d.mistakes) == 0 {
			d.compile(c)
		}
	}
	if len(d.mistakes) > 0 {
		return nil, s.report("CompileError", d.mistakes)
	}
	return chunks, nil
}

// execute links and runs a chunk, and makes its definitions as far as it gets.
func (s *Session) execute(r *run, c *chunk) (failure *Error) {
	if c.unit != nil {
		body, err := s.machine.link(c)
		if err != nil {
			return &Error{Kind: "CompileError", Message: err.Error()}
		}
		if body != nil {
			r.chunk.Store(c)
			failure = r.do(body, c)
		}
	}
	done := c.defines
	if c.statements != nil {
		done = done[:c.reached.Load()]
	}
	for _, defined := range done {
		for name := range defined {
			if old := s.names[name]; old.meaning != defined[name].meaning {
				_, s.replaced[name] = old.object.(*types.TypeName)
			}
		}
		maps.Copy(s.names, defined)
	}
	return failure
}

// warn writes to the standard error of the moment.
func warn(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }
