package verify

import (
	"strings"
	"testing"

	"github.com/nbkeel/nbkeel/internal/freshness/probe"
	"github.com/nbkeel/nbkeel/internal/kernel"
	"github.com/nbkeel/nbkeel/internal/kernel/session"
)

// barrierIn judges code that was seen to read /data/a.parquet.
func barrierIn(source string) string {
	var stage session.Stage
	stage.Execution = &kernel.Execution{}
	stage.Report.Facts = &probe.Facts{Files: []probe.File{{Path: "/data/a.parquet", Use: "read"}}}
	return newCodebase().barrier(source, stage)
}

func TestOrdinaryCodeIsNoBarrier(t *testing.T) {
	for _, source := range []string{
		"import pandas as pd\ndf = pd.read_csv(path)\ndf.to_csv(other)",
		"import pandas as pd\npd.read_parquet('data/a.parquet')",
		"import json, numpy as np\njson.load(open(path)), np.load(path), np.random.default_rng(0)",
		"from sklearn.datasets import load_iris\nload_iris()",
		"def load_data(path): return open(path).read()\nload_data(name)",
		"import os\nos.makedirs('out', exist_ok=True)",
		"import glob, os\nglob.glob('data/*.csv')\nsorted(glob.glob(os.path.join(folder, '*.csv')))\nglob.glob(f'{folder}/**/part-*.csv', recursive=True)",
		"import sqlite3\nsqlite3.connect(':memory:')",
		"import time\nbegan = time.time()\ntime.sleep(1)",
		"try: import tqdm\nexcept ImportError: pass",
	} {
		if why := barrierIn(source); why != "" {
			t.Errorf("%q %s", source, why)
		}
	}
}

func TestWhatTheProbeMissesIsABarrier(t *testing.T) {
	for source, want := range map[string]string{
		"import pandas as pd\npd.read_parquet(path)":                          "pd.read_parquet",
		"import pandas as pd\npd.read_parquet('b.parquet')":                   "pd.read_parquet",
		"import os\nsizes = map(os.path.getsize, names)":                      "os.path.getsize",
		"def f():\n    from os.path import getsize\n    return getsize(name)": "getsize",
		"import os\nos.open(name, 0, dir_fd=folder)":                          "os.open",
		"import os\nos.mkdir('out')":                                          "second time",
		"open('lock', 'x')":                                                   "second time",
		"import glob\nglob.glob('runs/*/score.txt')":                          "glob",
		"import glob\nglob.glob('runs/*/logs/*.txt')":                         "glob",
		"import glob\nglob.glob(pattern)":                                     "glob",
		"import importlib\nimportlib.import_module(name)":                     "import_module",
		"sys.path.append('lib')\ntry: import extra\nexcept ImportError: pass": "tries an import",
		"from time import *\nstrftime('%F')":                                  "new on each run",
		"import threading\nthreading.Thread(target=work).start()":             "after the cell",
		"open('/proc/meminfo')":                                               "/proc/meminfo",
	} {
		if why := barrierIn(source); !strings.Contains(why, want) {
			t.Errorf("%q gave %q, want %q in it", source, why, want)
		}
	}
}

func TestMayShowHashes(t *testing.T) {
	for source, want := range map[string]bool{
		"list(set(names))":           true,
		"list({a, b})":               true,
		"[c for c in {'a', 'b'}]":    true,
		"list(a.keys() - b.keys())":  true,
		"sorted(set(names))":         false,
		"name in {'a', 'b'}":         false,
		"{'a': 1, 'b': 2}, f'{n:,}'": false,
		"ax.set(title='Sales')":      false,
	} {
		if got := mayShowHashes(source); got != want {
			t.Errorf("mayShowHashes(%q) = %t", source, got)
		}
	}
}
