//go:build unix

package procgroup

import (
	"bufio"
	"errors"
	"io"
	"os/exec"
	"testing"
)

func TestKillEndsWhatTheProgramStarted(t *testing.T) {
	cmd := exec.Command("sh", "-c", "sleep 600 & echo started; wait")
	cmd.SysProcAttr = New()
	out, err := cmd.StdoutPipe()
	if err = errors.Join(err, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	if line, _ := bufio.NewReader(out).ReadString('\n'); line != "started\n" {
		t.Fatalf("it printed %q", line)
	}
	Kill(cmd.Process)
	if _, err := io.ReadAll(out); err != nil || cmd.Wait() == nil { // the pipe ends only once sleep has
		t.Errorf("the group was not killed: %v", err)
	}
}
