package freshness

import "testing"

func TestAStampOfTheFirstTrackerHoldsOnlyForWhatThatCouldSee(t *testing.T) {
	for source, want := range map[string]State{
		"import pandas as pd, json\nprint(pd.read_csv('a.csv').head(), json.dumps(1))": Fresh,
		"import polars as pl":                               Fresh,
		"import polars as pl\ndf = pl.DataFrame()":          Unknown,
		"import pandas as pd\ndf = pd.read_parquet('t')":    Unknown,
		"import helper\nn = helper.load()":                  Unknown,
		"import warnings\nwarnings.simplefilter('ignore')":  Unknown,
		"from pathlib import Path\nprint(Path('a').stat())": Unknown,
		"from os import listdir as ls\nprint(ls())":         Unknown,
		"!python total.py":                                  Unknown,
		"%%sql\nselect 1":                                   Unknown,
		"scores = search(n_jobs=2)":                         Unknown,
	} {
		d := newResponder(t, source)
		d.run(0, "")
		stamp := *d.Stamps.Of(d.cell(0))
		stamp.Early = true
		d.Stamps.Restore(d.cell(0), stamp.encode())
		if got := d.Judge()[0].State; got != want {
			t.Errorf("%q is %s, want %s", source, got, want)
		}
		if d.run(0, ""); d.Judge()[0].State != Fresh {
			t.Errorf("%q is not fresh after a run", source)
		}
	}
}
