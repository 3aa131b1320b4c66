package approval

import (
	"path"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/freshness/pysource"
)

// reaches has, for each outside effect, patterns for the calls that usually have it.
var reaches = [...][2]string{
	{"subprocess", "! %sx %system %pip %conda %uv %run %%bash %%sh %%script subprocess.* os.system os.popen os.exec* os.spawn* os.kill"},
	{"network", "requests.* httpx.* aiohttp.* urllib*.urlopen urllib*.urlretrieve urllib3.* socket.* smtplib.* ftplib.* boto3.* paramiko.*"},
	{"a database", "*.connect *.create_engine *.to_sql *.read_sql* *.execute *.executemany"},
	{"removing files", "os.remove os.unlink os.rmdir shutil.rmtree shutil.move os.rename os.replace *.unlink *.rmdir %rm"},
	{"writing files", "%%writefile shutil.copy* *.write_* *.savefig *.save *.savez *.dump *.to_csv *.to_parquet *.to_excel *.to_pickle *.to_feather *.sink_*"},
	{"running text as code", "exec eval __import__ importlib.*"},
}

// outsideEffects guesses from code's text what it does beyond the kernel. It is a help to the reader,
// who also sees the code, and proves nothing.
func outsideEffects(source string) (effects []string) {
	facts := pysource.Analyse(source)
	if slices.ContainsFunc(facts.Calls, func(c pysource.Call) bool {
		return c.Name == "%ai" && (facts.Foreign || slices.Contains(c.Strings, "fix"))
	}) {
		effects = append(effects, "sending a prompt to a model")
	} else if facts.Foreign {
		effects = append(effects, "a program in another language")
	}
	for _, call := range facts.Calls {
		name := call.Name
		if first, rest, dotted := strings.Cut(name, "."); facts.Imports[first] != "" {
			if name = facts.Imports[first]; dotted {
				name += "." + rest
			}
		}
		for _, reach := range reaches {
			if slices.ContainsFunc(strings.Fields(reach[1]), func(pattern string) bool { ok, _ := path.Match(pattern, name); return ok }) {
				effects = append(effects, reach[0])
			}
		}
		for _, text := range call.Strings {
			if strings.Contains(text, "://") {
				effects = append(effects, "network")
			} else if strings.HasSuffix(name, "open") && slices.Contains([]string{"w", "a", "x"}, strings.Trim(text, "bt+")) {
				effects = append(effects, "writing files")
			}
		}
	}
	return effects
}

// writtenFiles lists what a cell wrote when it last ran.
func writtenFiles(stamp *freshness.Stamp) (effects []string) {
	for name := range stamp.Writes {
		if file, ok := strings.CutPrefix(name, freshness.FilePrefix); ok {
			effects = append(effects, "writing "+file)
		}
	}
	return effects
}
