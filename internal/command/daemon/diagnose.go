package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/localsocket"
)

// diagnoseTime is how long a daemon may be silent before it counts as hung.
const diagnoseTime = 5 * time.Second

// Diagnose asks the daemon for its status, and reports whether it is this build. It starts none, and as
// it names no build of its own, makes none leave.
func (c Client) Diagnose(ctx context.Context) (status Status, own bool, err error) {
	path, err := socketPath()
	if err != nil {
		return status, false, err
	}
	conn, err := localsocket.Dial(path, diagnoseTime)
	if err != nil {
		return status, false, nil
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	_ = conn.SetDeadline(time.Now().Add(diagnoseTime))
	err = json.NewEncoder(conn).Encode(request{Version: c.Version, Op: statusName, Input: json.RawMessage("{}")})
	for frames := json.NewDecoder(conn); err == nil && !status.Running; {
		var f frame
		if err = frames.Decode(&f); f.Error != nil {
			return status, false, f.Error
		} else if f.Op != "" {
			err = frames.Decode(&status)
		}
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		process := "the process `nbkeel " + ServeArgument + "`"
		if pid := peer(conn); pid > 0 {
			process = fmt.Sprint("it with kill -9 ", pid)
		}
		return status, false, fault.New(fault.Unavailable, "the daemon has not answered in %s; its log is %s", diagnoseTime, logPath()).
			Next("end %s; its kernels' variables are lost, and the notebooks keep their outputs", process)
	}
	return status, status.Version == withBuild(c.Version, build()), nil // after any other error it was leaving
}
