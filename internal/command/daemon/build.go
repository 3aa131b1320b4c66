package daemon

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"os"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/op"
)

// build identifies the program that this process would start as the daemon, or is "" if that has gone.
// After an upgrade it is not the one that is running. The start of the file has the linker's hash of the rest.
func build() string {
	self, _ := os.Executable()
	f, err := os.Open(self)
	if err != nil {
		return ""
	}
	defer f.Close()
	sum := crc32.NewIEEE()
	_, _ = io.CopyN(sum, f, 16<<10)
	size, _ := f.Seek(0, io.SeekEnd)
	return fmt.Sprintf("%x-%08x", size, sum.Sum32())
}

func withBuild(version, build string) string { return version + " (build " + build + ")" }

// isOutdated reports whether the client would start another program than this one.
func (s *Server) isOutdated(r request) bool {
	return r.Build != "" && r.Build != s.build && r.Op != stopName
}

// understands reports whether this build knows every part of a request. One that it left out might be a restriction.
func (s *Server) understands(line []byte, r request) bool {
	strict := json.NewDecoder(bytes.NewReader(line))
	strict.DisallowUnknownFields()
	o := s.Dispatcher.Registry.Get(r.Op)
	return strict.Decode(new(request)) == nil && o != nil && op.Decode(r.Input, o.NewInput()) == nil
}

func (s *Server) tooOld(r request) *fault.Error {
	return fault.New(fault.Conflict, "the daemon is another build of nbkeel (%s; this is %s), and can't do this", s.Version, r.Version).
		Next("run `nbkeel daemon stop`, which ends its %s; the notebooks keep their outputs", textview.Count(s.Pool.Len(), "kernel"))
}

// warnOfBuild tells each caller once that the work is done by another build.
func (s *Server) warnOfBuild(r request) []string {
	if _, told := s.told.LoadOrStore([3]string{r.Build, r.Caller.Who(), r.Caller.Client}, true); told {
		return nil
	}
	return []string{fmt.Sprintf("the daemon is another build of nbkeel (%s), and stays so that its kernels keep their variables\n"+
		"  when you can spare them, `nbkeel daemon stop` lets this one take over", s.Version)}
}
