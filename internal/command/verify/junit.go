package verify

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"os"
	"path/filepath"

	"github.com/nbkeel/nbkeel/internal/base/atomicfile"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
)

type junitCounts struct {
	Tests    int     `xml:"tests,attr"`
	Failures int     `xml:"failures,attr"`
	Errors   int     `xml:"errors,attr"`
	Skipped  int     `xml:"skipped,attr"`
	Time     float64 `xml:"time,attr"`
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Time    float64       `xml:"time,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Skipped *struct{}     `xml:"skipped"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// writeJUnit makes a suite of each notebook, and a case of each code cell.
func (r *Report) writeJUnit(path string) error {
	var all junitSuites
	for _, n := range r.Notebooks {
		suite := junitSuite{Name: n.Path, Cases: n.junitCases()}
		suite.Time, all.Time = n.Seconds, all.Time+n.Seconds
		for _, c := range suite.Cases {
			suite.count(c)
			all.count(c)
		}
		all.Suites = append(all.Suites, suite)
	}
	text, err := xml.MarshalIndent(all, "", "  ")
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o777)
	}
	if err != nil {
		return err
	}
	text = []byte(xml.Header + string(text) + "\n")
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() { // a pipe or a device must not be replaced
		return os.WriteFile(path, text, 0)
	}
	return atomicfile.Write(workspace.Resolve(path), bytes.NewReader(text))
}

func (counts *junitCounts) count(c junitCase) {
	counts.Tests++
	switch {
	case c.Failure != nil:
		counts.Failures++
	case c.Error != nil:
		counts.Errors++
	case c.Skipped != nil:
		counts.Skipped++
	}
}

func (n Notebook) junitCases() (cases []junitCase) {
	explained := n.passes()
	for _, c := range n.Cells {
		one := junitCase{Name: textview.Cell(c.Index, c.ID), Class: n.Path, Time: c.Seconds}
		switch c.Verdict {
		case Skipped:
			one.Skipped = &struct{}{}
		case Differs, Failed:
			var details textview.Page
			c.render(&details, n.Path)
			one.Failure, explained = &junitProblem{cmp.Or(c.Problem, "its output differs from the stored one"), details.String()}, true
		}
		cases = append(cases, one)
	}
	if n.Error != nil {
		return append(cases, junitCase{Name: "notebook", Class: n.Path, Error: &junitProblem{n.Error.Message, n.Error.Text()}})
	}
	if !explained {
		return append(cases, junitCase{Name: "notebook", Class: n.Path, Error: &junitProblem{Message: string(n.Verdict)}})
	}
	return cases
}
