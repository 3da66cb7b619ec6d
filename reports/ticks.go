package reports

import (
	"fmt"
	"math"
	"time"

	"gonum.org/v1/plot"
)

// roundTicks marks up to seven multiples of 1, 2 or 5 times a power of ten.
func roundTicks(lo, hi float64) (ticks []plot.Tick) {
	step := math.Pow(10, math.Floor(math.Log10((hi-lo)/6.5)))
	for _, factor := range []float64{2, 2.5, 2} {
		if (hi-lo)/step > 6.5 {
			step *= factor
		}
	}
	first := math.Ceil(lo/step - 1e-9)
	for i := range 7 {
		if v := (first + float64(i) + 0) * step; v <= hi+1e-9*step {
			ticks = append(ticks, plot.Tick{Value: v, Label: fmt.Sprintf("%.12g", v)})
		}
	}
	return ticks
}

// timeTicks marks up to seven round dates or times between two Unix times.
func timeTicks(lo, hi float64) (ticks []plot.Tick) {
	const hour, day, month = 3600, 86400, 2629746 // The last is the mean one.
	const most = 6
	mark := func(t time.Time, layout string) {
		if v := float64(t.Unix()); lo <= v && v <= hi {
			ticks = append(ticks, plot.Tick{Value: v, Label: t.UTC().Format(layout)})
		}
	}
	if !(hi-lo >= 2 && max(-lo, hi) < 2e11) { // No calendar helps here.
		return roundTicks(lo, hi)
	}
	for _, step := range []float64{1, 5, 15, 60, 300, 900, hour, 3 * hour, 6 * hour, 12 * hour, day, 2 * day, 7 * day, 14 * day} {
		if hi-lo > most*step {
			continue
		}
		layout := time.DateOnly
		if step < 60 {
			layout = time.TimeOnly
		} else if step < day {
			layout = "Jan 2 15:04"
		}
		for t := math.Ceil(lo/step) * step; t <= hi; t += step {
			mark(time.Unix(int64(t), 0), layout)
		}
		return ticks
	}
	for _, months := range []int{1, 3, 6, 12, 24, 60, 120, 240, 600, 1200, 2400, 6000, 12_000, 36_000} {
		if hi-lo > most*month*float64(months) {
			continue
		}
		layout := "2006-01"
		if months >= 12 {
			layout = "2006"
		}
		start := time.Unix(int64(lo), 0).UTC()
		first := (12*start.Year() + int(start.Month()) - 1) / months
		for i := range most + 2 {
			mark(time.Date(0, time.Month((first+i)*months+1), 1, 0, 0, 0, 0, time.UTC), layout)
		}
		break
	}
	return ticks
}
