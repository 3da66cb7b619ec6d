package kernel

import (
	"bytes"
	"crypto/rand"
	"log"
	"maps"
	"os"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/nplab/nplab/kernel/display"
	"github.com/nplab/nplab/kernel/internal/wire"
)

// output publishes, in order, what cells print and display. Between cells, what their
// goroutines print goes to the last one.
type output struct {
	server  *wire.Server
	streams []*stream

	mu     sync.Mutex
	parent *wire.Request
	silent bool
	live   map[string]bool // Names of the displays that the present cell has made.
}

func capture(server *wire.Server) (*output, error) {
	o := &output{server: server}
	for _, s := range []*stream{{name: "stdout", variable: &os.Stdout}, {name: "stderr", variable: &os.Stderr}} {
		reader, writer, err := os.Pipe()
		if err != nil {
			o.release()
			return nil, err
		}
		s.output, s.original, s.pipe, s.marker, s.caughtUp = o, *s.variable, writer, []byte("\x00"+rand.Text()), make(chan struct{})
		*s.variable, o.streams = writer, append(o.streams, s)
		go s.forward(reader)
	}
	log.SetOutput(os.Stderr)
	return o, nil
}

func (o *output) release() {
	for _, s := range o.streams {
		*s.variable = s.original
	}
	log.SetOutput(os.Stderr)
}

// begin sends all further output to a cell.
func (o *output) begin(r *wire.Request, silent bool) {
	o.flush()
	o.mu.Lock()
	defer o.mu.Unlock()
	o.parent, o.silent, o.live = r, silent, map[string]bool{}
}

func (o *output) flush() {
	for _, s := range o.streams {
		s.flush()
	}
}

func (o *output) send(kind string, body content) error {
	o.mu.Lock()
	parent, silent := o.parent, o.silent
	o.mu.Unlock()
	if silent {
		return nil
	}
	return o.server.Publish(parent, kind, body)
}

// publish sends a message after all that has been printed.
func (o *output) publish(kind string, body content) error {
	o.flush()
	return o.send(kind, body)
}

func displayContent(d display.Data) content {
	filled := func(m display.MIMEMap) content {
		c := content{}
		maps.Copy(c, m)
		return c
	}
	return content{"data": filled(d.Data), "metadata": filled(d.Metadata), "transient": filled(d.Transient)}
}

// display shows data. If the cell has shown some of the same name, that is replaced.
func (o *output) display(d display.Data) error {
	kind := "display_data"
	if name, ok := d.Transient["display_id"].(string); ok {
		o.mu.Lock()
		if o.live[name] {
			kind = "update_display_data"
		}
		o.live[name] = true
		o.mu.Unlock()
	}
	return o.publish(kind, displayContent(d))
}

// stream is standard output or error, replaced by a pipe.
type stream struct {
	name           string
	output         *output
	variable       **os.File
	original, pipe *os.File

	flushing sync.Mutex
	marker   []byte // Written to the pipe to learn when all before it has been sent.
	caughtUp chan struct{}
}

func (s *stream) flush() {
	s.flushing.Lock()
	defer s.flushing.Unlock()
	if _, err := s.pipe.Write(s.marker); err == nil {
		<-s.caughtUp
	}
}

// forward publishes what comes through the pipe, in few messages: clients choke on many.
func (s *stream) forward(reader *os.File) {
	const largest, latest = 1 << 20, 50 * time.Millisecond
	pieces := make(chan []byte)
	go func() {
		defer close(pieces)
		for buffer := make([]byte, 1<<16); ; {
			n, err := reader.Read(buffer)
			if pieces <- bytes.Clone(buffer[:n]); err != nil {
				return
			}
		}
	}()
	var pending []byte
	var due <-chan time.Time
	send := func(n int) {
		if n > 0 {
			_ = s.output.send("stream", content{"name": s.name, "text": string(pending[:n])})
		}
		pending, due = pending[n:], nil
	}
	for {
		select {
		case <-due:
			send(s.whole(pending))
		case piece, open := <-pieces:
			if !open {
				send(len(pending))
				return
			}
			unseen := max(len(pending)-len(s.marker), 0)
			pending = append(pending, piece...)
			if at := bytes.Index(pending[unseen:], s.marker); at >= 0 {
				send(unseen + at)
				pending = pending[len(s.marker):]
				s.caughtUp <- struct{}{}
			}
			if len(pending) >= largest {
				send(s.whole(pending))
			}
			if len(pending) > 0 && due == nil {
				due = time.After(latest)
			}
		}
	}
}

// whole returns how much of the text can go without cutting a character or the marker.
func (s *stream) whole(text []byte) int {
	for n := max(len(text)-len(s.marker), 0); n < len(text); n++ {
		if bytes.HasPrefix(s.marker, text[n:]) || utf8.RuneStart(text[n]) && !utf8.FullRune(text[n:]) {
			return n
		}
	}
	return len(text)
}
