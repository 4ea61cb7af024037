package e2e

import (
	"context"
	"io"
	"net/http"
	"sync/atomic"
)

// chaosAuditor holds Tailrace to its word: after a wait, no entry is older than the call.
// It shares no code with Tailrace. What it cannot read, it takes for a fault under way.
type chaosAuditor struct {
	api      string
	workload *chaosWorkload
	sink     chaosSink

	promise atomic.Pointer[chaosPromise]
	// era goes up before and after each setback, so it is odd during one.
	era           atomic.Int64
	waits, audits atomic.Int64
	lastRefusal   atomic.Value
}

// chaosPromise is the source as it was before a successful wait. It holds until its era ends.
type chaosPromise struct {
	*chaosSnapshot
	era int64
}

// excuse voids all promises that are made before the function that it returns is called.
func (a *chaosAuditor) excuse() (end func()) {
	a.era.Add(1)
	return func() { a.era.Add(1) }
}

func (a *chaosAuditor) waitAndAudit(ctx context.Context) error {
	era := a.era.Load()
	before, _ := a.workload.snapshot()
	if before == nil || era%2 == 1 || !a.wait(ctx) {
		return nil
	}
	a.promise.Store(&chaosPromise{before, era})
	checked, err := a.check(ctx)
	if checked {
		a.waits.Add(1)
	}
	return err
}

func (a *chaosAuditor) wait(ctx context.Context) bool {
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+a.api+"/v1/wait?timeout=20s", nil)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		a.lastRefusal.Store(err.Error())
		return false
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		a.lastRefusal.Store(string(body))
	}
	return response.StatusCode == http.StatusOK
}

// audit checks the latest promise again: a replay after a crash must not break it.
func (a *chaosAuditor) audit(ctx context.Context) error {
	_, err := a.check(ctx)
	return err
}

func (a *chaosAuditor) check(ctx context.Context) (checked bool, err error) {
	promise := a.promise.Load()
	if promise == nil || promise.era != a.era.Load() {
		return false, nil
	}
	held, _ := a.sink.read(ctx)
	if held == nil || promise.era != a.era.Load() {
		return false, nil
	}
	later, _ := a.workload.snapshot()
	if later == nil {
		later = &chaosSnapshot{} // any row may have changed
	}
	a.audits.Add(1)
	return true, promise.mustBeKept(held, later)
}
