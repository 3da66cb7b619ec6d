package experiments

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/nplab/nplab/experiments/data"
	"github.com/nplab/nplab/internal/host"
	"github.com/nplab/nplab/internal/parallel"
	"github.com/nplab/nplab/internal/progress"
	"github.com/nplab/nplab/np"
)

// Runner runs studies in a folder. Jobs run side by side on all cores, and the
// last ones spread over the cores that fall idle.
type Runner struct {
	Dir    string
	Preset Preset
	Data   data.Store
	// Seeds, if above 1, trains each model that many times, for the spread of its scores.
	Seeds int
	// Shard runs only a share of the jobs. Shards may share a folder.
	Shard Shard
	// Progress, if set, gets bars on a terminal and lines anywhere else.
	Progress io.Writer
}

// ResultsDir returns the folder of the records and summary.csv.
func (r Runner) ResultsDir() string { return filepath.Join(r.Dir, "results", string(r.Preset)) }

// ReportDir returns the folder of the tables and figures.
func (r Runner) ReportDir() string {
	return filepath.Join(r.Dir, "reports", "generated", string(r.Preset))
}

// attempt is a job with its workspace.
type attempt struct {
	Job
	dir    string
	record *Record
}

// Run finishes the studies' jobs, and replaces those studies' results. Other
// studies' results are kept. A job that fails does not stop the others, and
// leaves its earlier result in place.
func (r Runner) Run(ctx context.Context, studies ...Study) error {
	all, err := r.plan(studies)
	if err != nil {
		return err
	}
	attempts, notices, lacking := r.supply(ctx, r.Shard.share(all))
	for _, a := range attempts {
		a.dir = r.workDir(a.record)
		if err := a.reload(); err != nil {
			return err
		}
	}
	pending := slices.DeleteFunc(slices.Clone(attempts), func(a *attempt) bool { return !a.record.Finished.IsZero() })
	for _, a := range all {
		if !slices.Contains(pending, a) {
			a.Run = nil // Data that jobs share must not outlive the last that runs.
		}
	}
	var total float64
	for _, a := range pending {
		total += a.Cost
	}
	board := progress.NewBoard(r.Progress, len(pending), total)
	for _, notice := range notices {
		board.Printf("%s", notice)
	}
	if reused := len(attempts) - len(pending); reused > 0 {
		board.Printf("%d of %d jobs are already finished in %s", reused, len(attempts), filepath.Join(r.Dir, "runs"))
	}
	failures := make([]error, len(pending))
	start := func(i int, alone bool) {
		if a := pending[i]; ctx.Err() == nil && a.Alone == alone {
			bar := board.Start(a.record.Study+" "+a.record.name(), a.Cost)
			if err := a.run(ctx, r.Data, bar.Set); err != nil {
				failures[i] = fmt.Errorf("%s %s: %w", a.record.Study, a.record.name(), err)
			}
			a.Run = nil
			bar.Finish(failures[i])
		}
	}
	parallel.Each(len(pending), func(i int) { start(i, false) })
	for i := range pending {
		start(i, true)
	}
	board.Close()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return errors.Join(append(failures, lacking, r.publish(studies, all))...)
}

const maxSeeds = 100

// plan lists the jobs, study by study and longest first, each with its repeats.
func (r Runner) plan(studies []Study) (attempts []*attempt, err error) {
	switch preset, err := FindPreset(string(r.Preset)); {
	case err != nil || preset != r.Preset:
		return nil, cmp.Or(err, fmt.Errorf("the preset is spelt %q", preset))
	case r.Seeds < 0 || r.Seeds > maxSeeds:
		return nil, fmt.Errorf("cannot run %d seeds; use 1 to %d", r.Seeds, maxSeeds)
	case r.Shard != Shard{} && !r.Shard.valid():
		return nil, fmt.Errorf("there is no shard %d of %d", r.Shard.Index, r.Shard.Count)
	}
	for _, study := range studies {
		jobs, err := study.Jobs(r.Preset)
		if err != nil {
			return nil, fmt.Errorf("study %s: %w", study.Name, err)
		}
		slices.SortStableFunc(jobs, func(a, b Job) int { return cmp.Compare(b.Cost, a.Cost) })
		for _, job := range jobs {
			settings, err := json.Marshal(job.Settings)
			if err != nil {
				return nil, fmt.Errorf("%s %s-%s: %w", study.Name, job.Dataset, job.Model, err)
			}
			for repeat := 0; repeat == 0 || repeat < r.Seeds && job.Seed != 0; repeat++ {
				attempts = append(attempts, &attempt{Job: job, record: &Record{
					Study: study.Name, Preset: r.Preset, Dataset: job.Dataset, Model: job.Model,
					Seed: job.Seed + uint64(repeat), Repeat: repeat, Settings: settings, Numerics: np.Numerics,
				}})
			}
		}
	}
	return attempts, nil
}

// workDir returns the folder of a job's work, named by all that decides its outcome.
func (r Runner) workDir(record *Record) string {
	key := sha256.Sum256(fmt.Appendf(nil, "%d %d %s%s", record.Numerics, record.Seed, record.Settings, record.Data))
	return filepath.Join(r.Dir, "runs", string(r.Preset), record.Study, fmt.Sprintf("%s-%x", record.name(), key[:6]))
}

func (a *attempt) reload() error {
	record, err := LoadRecord((&Workspace{dir: a.dir}).recordPath())
	if err == nil {
		a.record = record
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (a *attempt) run(ctx context.Context, store data.Store, progress func(float64)) error {
	if err := os.MkdirAll(a.dir, 0o755); err != nil {
		return err
	}
	// Another run in the same folder may be at this job. Then wait for its outcome.
	lock := flock.New(filepath.Join(a.dir, "lock"))
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close() //nolint:errcheck // The lock ends with the process anyway.
	if err := a.reload(); err != nil || !a.record.Finished.IsZero() {
		return err
	}
	w := &Workspace{dir: a.dir, store: store, record: a.record, saved: time.Now(), progress: progress, limit: math.MaxInt}
	a.record.Version, a.record.Hardware = host.Version(), host.Describe()
	err := a.Run(ctx, w)
	if err == nil {
		a.record.Finished = time.Now().UTC().Truncate(time.Second)
	}
	return errors.Join(err, w.save())
}

// publish copies finished records into the results, and removes those of jobs
// that the studies no longer have.
func (r Runner) publish(studies []Study, attempts []*attempt) error {
	current := map[string]bool{}
	for _, a := range attempts {
		if current[a.record.Study+"/"+a.record.job()] = true; !a.record.Finished.IsZero() {
			if err := a.record.Save(filepath.Join(r.ResultsDir(), a.record.Study, a.record.name()+".json")); err != nil {
				return err
			}
		}
	}
	for _, study := range studies {
		paths, err := r.recordPaths(study)
		if err != nil {
			return err
		}
		for _, path := range paths {
			if record, err := LoadRecord(path); err == nil && !current[study.Name+"/"+record.job()] { // Any other file is not ours to remove.
				if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
					return err
				}
			}
		}
	}
	return nil
}

func (r Runner) recordPaths(study Study) (paths []string, err error) {
	dir := filepath.Join(r.ResultsDir(), study.Name)
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".json" {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths, err
}
