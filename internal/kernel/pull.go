package kernel

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"github.com/nbkeel/nbkeel/jupyter"
)

// pullTimeout is how long a kernel that is to end may go on handing its values over.
const pullTimeout = 30 * time.Second

// Pull copies a file from the probe's outbox in the background, while other code may run, and then calls done.
// With a nil writer it only has the probe let go of the file.
func (k *Kernel) Pull(name string, to io.Writer, done func(error)) {
	k.pulls.Go(func() { done(k.pull(name, to)) })
}

func (k *Kernel) pull(name string, to io.Writer) (failure error) {
	if to == nil {
		failure = io.ErrClosedPipe
	}
	for {
		request := jupyter.NewMessage(jupyter.Control, "nbkeel_pull", map[string]any{"name": name, "drop": failure != nil})
		reply, err := k.client.Go(request).Wait(context.Background())
		switch {
		case err != nil || failure != nil:
			return cmp.Or(failure, err)
		case reply.Status != "ok":
			return errors.New("the kernel gave the file up")
		case len(reply.Buffers) == 0:
			return nil
		}
		_, failure = to.Write(reply.Buffers[0])
	}
}

// AwaitPulls waits for the files that are being copied, but not for ever.
func (k *Kernel) AwaitPulls() {
	done := make(chan struct{})
	go func() {
		k.pulls.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(pullTimeout):
	}
}
