package kernel

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"html"
	"slices"
	"sync"
	"time"

	"github.com/nplab/nplab/internal/progress"
	"github.com/nplab/nplab/kernel/display"
	"github.com/nplab/nplab/reports"
)

// redrawEvery keeps the drawing to about a hundredth of one core.
const redrawEvery = 400 * time.Millisecond

// trainings shows a progress bar and a learning curve for each model that a cell trains.
type trainings struct {
	output *output

	mu    sync.Mutex
	views []*view
}

type view struct {
	progress.Training
	name             string // Of its displays.
	first            int    // Steps that had been made at the start.
	start, now, seen time.Time
}

// watch is a [progress.Watcher].
func (t *trainings) watch(state progress.Training) {
	t.mu.Lock()
	defer t.mu.Unlock()
	i := slices.IndexFunc(t.views, func(v *view) bool { return v.Model == state.Model })
	if i < 0 {
		i, t.views = len(t.views), append(t.views, &view{name: rand.Text()})
	}
	v := t.views[i]
	if v.now = time.Now(); v.Loss == nil || len(state.Loss) <= len(v.Loss) { // A new run of the model.
		v.first, v.start = len(state.Loss), v.now
	}
	if v.Training = state; v.now.Sub(v.seen) >= redrawEvery || len(v.Loss) == v.Steps && v.now.Sub(v.start) >= redrawEvery {
		t.draw(v, false)
	}
}

// finish draws each run as it has ended, or as it stands at the end of the cell.
func (t *trainings) finish() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, v := range t.views {
		t.draw(v, true)
	}
	t.views = nil
}

func (t *trainings) draw(v *view, final bool) {
	v.seen = v.now
	text := v.status(final)
	bar := fmt.Sprintf(`<progress value="%d" max="%d" style="vertical-align: middle"></progress> %s`, len(v.Loss), v.Steps, html.EscapeString(text))
	figure := reports.PlotHistory(reports.Losses(v.Loss))
	curve := display.MakeData3(display.MIMETypeSVG, figure.String(), figure.SVG())
	if final { // Too slow to make every time.
		curve.Data[display.MIMETypePNG] = figure.PNG()
	}
	_ = t.output.display(display.Live(v.name+"-bar", display.MakeData3(display.MIMETypeHTML, text, bar)))
	_ = t.output.display(display.Live(v.name+"-curve", curve))
}

func (v *view) status(final bool) string {
	done, elapsed := len(v.Loss), v.now.Sub(v.start)
	_, recent := reports.LearningCurve(v.Loss[max(done-100, 0):], 1)
	text := fmt.Sprintf("Training %s: step %d of %d, objective %.3f", cmp.Or(v.Name, "the model"), done, v.Steps, recent[0])
	switch {
	case done == v.Steps:
		return fmt.Sprintf("%s, in %.1f s", text, elapsed.Seconds())
	case final:
		return text + "; the weights so far are kept"
	case done > v.first:
		left := elapsed / time.Duration(done-v.first) * time.Duration(v.Steps-done)
		return fmt.Sprintf("%s, %v left", text, left.Round(time.Second))
	}
	return text
}
