package envfile

import (
	"bufio"
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func onlyHome(name string) string { return map[string]string{"HOME": "/home/me"}[name] }

func TestParse(t *testing.T) {
	got, err := parse("DIR=${HOME}/data\r\nPASSWORD=pa$$W0RD$X9z\nEMPTY= # fill in\nQ=\"say \\\"hi\\\"\"\nBARE\nMY-VAR = a#b # c\n"+
		"export PEM='a\nb'\nOUT=${DIR}/${NONE:-out}", onlyHome)
	want := map[string]string{
		"DIR": "/home/me/data", "PASSWORD": "pa$$W0RD$X9z", "EMPTY": "", "Q": `say "hi"`, "MY-VAR": "a#b", "PEM": "a\nb", "OUT": "/home/me/data/out",
	}
	if err != nil || !maps.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := parse("A=1\n\nB='swordfish\n", onlyHome); err == nil || !strings.HasPrefix(err.Error(), "line 3 ") {
		t.Errorf("an open quote gives %v", err)
	}
	if _, err := parse("A=1\n"+strings.Repeat("A=${A}${A}\n", 64), onlyHome); err == nil {
		t.Error("a value may grow without end")
	}
}

const askDotenv = `
import io, json, sys
from dotenv import main, parser
for line in sys.stdin:
    text = json.loads(line)
    faulty = any(entry.error for entry in parser.parse_stream(io.StringIO(text)))
    values = None if faulty else main.DotEnv(None, io.StringIO(text), override=False).dict()
    print(json.dumps(values and {name: value for name, value in values.items() if value is not None}), flush=True)
`

func TestParseAgreesWithPythonDotenv(t *testing.T) {
	peer := exec.Command(cmp.Or(os.Getenv("NBKEEL_TEST_PYTHON"), "../../../.venv/bin/python"), "-c", askDotenv)
	peer.Env, peer.Stderr = []string{"HOME=/home/me"}, os.Stderr
	in, _ := peer.StdinPipe()
	out, _ := peer.StdoutPipe()
	if err := peer.Start(); err != nil {
		t.Skip("there is no Python; make test installs it")
	}
	defer func() { _, _ = in.Close(), peer.Wait() }()
	ask, answers := json.NewEncoder(in), json.NewDecoder(bufio.NewReader(out))
	piece := rapid.SampledFrom([]string{
		"a", "é", " ", "\t", "#", " # c", "=", "$", "$A", "${A}", "${HOME}", "${NO:-d}", "${", "}", `\`, `\n`, `\"`, `\'`, `'`, `"`,
	})
	line := rapid.Custom(func(t *rapid.T) string {
		quote := rapid.SampledFrom([]string{"", "", `'`, `"`}).Draw(t, "quote")
		return rapid.SampledFrom([]string{"A=", "B = ", " export C=", "D-E.f=", "# ", "G\nH= "}).Draw(t, "start") +
			quote + strings.Join(rapid.SliceOfN(piece, 0, 4).Draw(t, "value"), "") + quote
	})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(line, 1, 3).Draw(t, "lines"), "\n")
		var want map[string]string
		if err := cmp.Or(ask.Encode(text), answers.Decode(&want)); err != nil {
			t.Fatal(err)
		}
		got, err := parse(text, onlyHome)
		if (err != nil) != (want == nil) || err == nil && !maps.Equal(got, want) {
			t.Fatalf("%q gives %q, %v, and not %q", text, got, err, want)
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add("A=1\nexport B='x\ny' # c\nC=\"${A}\\n\"\n")
	f.Fuzz(func(t *testing.T, text string) {
		variables, _ := parse(text, onlyHome)
		for name, value := range variables {
			if name == "" || strings.ContainsAny(name, "=\x00") || strings.ContainsRune(value, 0) {
				t.Fatalf("no environment can hold %q=%q", name, value)
			}
		}
	})
}
