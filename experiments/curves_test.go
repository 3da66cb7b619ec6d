package experiments

import (
	"slices"
	"testing"
)

func TestLearningCurvesLeaveOutAbsentModels(t *testing.T) {
	records := Records{{Dataset: "eq", Model: "gnp", Series: map[string][]float32{"curve/step": {1, 2}, "curve/objective": {-1, 0.5}}}}
	series := records.LearningCurves("eq", "cnp", "gnp").Series
	if len(series) != 1 || series[0].Label != "GNP" || !slices.Equal(series[0].Y, []float64{-1, 0.5}) {
		t.Errorf("got %+v", series)
	}
}
