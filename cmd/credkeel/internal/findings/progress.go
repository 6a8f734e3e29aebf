package findings

import (
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/credkeel/credkeel/cmd/credkeel/internal/terminal"
)

// progressInterval keeps a short run quiet, and the log of a long one short.
const progressInterval = 3 * time.Second

// Progress prints the latest thing that it was told at intervals, until it is stopped.
func Progress(out io.Writer) (tell func(string), stop func()) {
	var (
		latest   atomic.Pointer[string]
		printing sync.WaitGroup
	)
	latest.Store(new("reading the cluster"))
	began, ticker, stopped := time.Now(), time.NewTicker(progressInterval), make(chan struct{})
	printing.Go(func() {
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				terminal.New(out).Line(terminal.Plain, fmt.Sprintf("after %s: %s", time.Since(began).Round(time.Second), *latest.Load()))
			case <-stopped:
				return
			}
		}
	})
	return func(doing string) { latest.Store(&doing) }, func() {
		close(stopped)
		printing.Wait()
	}
}
