package compare

import (
	"testing"

	"github.com/nbkeel/nbkeel/notebook"
)

// A nearMiss is a stored text, one that has only other noise, and one with a real change.
type nearMiss struct{ stored, same, changed string }

func checkNearMisses(t *testing.T, output func(string) notebook.Output, cases map[string]nearMiss) {
	t.Helper()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			expect(t, usual, list(output(c.stored)), list(output(c.same)), "")
			if got := Outputs(list(output(c.stored)), list(output(c.changed)), usual); len(got) != 1 {
				t.Errorf("got %d differences from %q, want 1", len(got), c.changed)
			}
		})
	}
}

func TestNoise(t *testing.T) {
	const summary = "Dep. Variable:  y\n"
	checkNearMisses(t, stdout, map[string]nearMiss{
		"address": {"<object object at 0x7f01a2b3c4d0>", "<object object at 0x000001D2A2B3C4D0>", "<list object at 0x7f01a2b3c4d0>"},
		"lambda":  {"<function <lambda> at 0x10a2b3c4d>", "<function <lambda> at 0x7fa2b3c4d0>", "<function f at 0x10a2b3c4d>"},
		"weakref": {"<weakref at 0x10a2b3c; to 'A' at 0x10a2b3d>", "<weakref at 0x20a2b3c; to 'A' at 0x20a2b3d>", "<weakref at 0x10a2b3c; dead>"},
		"%time": {"CPU times: user 1 ms, sys: 0 ns, total: 1 ms\nWall time: 12 µs\n4", "CPU times: total: 1min 2s\nWall time: 1min 3s\n4",
			"CPU times: total: 1 ms\nWall time: 12 µs\n5"},
		"%timeit": {"12 ns ± 1 ns per loop (mean ± std. dev. of 7 runs, 1,000 loops each)",
			"The slowest run took 4.10 times longer than the fastest. This could mean…\n1 loop, best of 3: 1.2 s per loop", ""},
		"keras":   {"9/9 [===] - 1s 12ms/step - loss: 0.31", "9/9 [===] - 0s 980us/step - loss: 0.31", "9/9 [===] - 1s 12ms/step - loss: 0.32"},
		"took":    {"fit took 1.23 s for 5 rows", "fit took 45 ms for 5 rows", "fit took 1.23 s for 6 rows"},
		"elapsed": {"Elapsed: 0:00:01.5\nelapsed time: 0.25", "Elapsed: 0:01:02\nelapsed time: 0.5", "Elapsed: never\nelapsed time: 0.25"},
		"log": {"2024-01-02 03:04:05,678 - app - INFO - 5 rows", "2025-02-03 04:05:06,789 - app - INFO - 5 rows",
			"2024-01-02 03:04:05,678 - app - INFO - 6 rows"},
		"bracket log": {"[I 2024-01-02 03:04:05,678] Trial 1", "[I 2025-01-02 03:04:06,000] Trial 1", "[I 2024-01-02 03:04:05,678] Trial 2"},
		"statsmodels": {summary + "Date:  Mon, 01 Jan 2024  F: 2.5\nTime:  03:04:05", summary + "Date:  Tue, 02 Jan 2024  F: 2.5\nTime:  13:14:15",
			summary + "Date:  Mon, 01 Jan 2024  F: 2.6\nTime:  03:04:05"},
		"temp file":   {"'/tmp/tmpab_12cd3/a.csv'", "'/var/folders/x1/ab_c0000gn/T/tmpzz9yy8xx/a.csv'", "'/tmp/tmpab_12cd3/b.csv'"},
		"windows":     {`C:\Users\al\AppData\Local\Temp\tmpab12cd34`, "/tmp/tmpzz9yy8xx", "/tmp/results"},
		"cell file":   {"/tmp/ipykernel_123/456.py:3", "<ipython-input-4-0a1b2c3d4e5f>:3", "/tmp/ipykernel_123/456.py:4"},
		"overwriting": {"10%\r50%\rdone\n", "done\n", "10%\rfail\n"},
		"colour":      {"\x1b[31mred\x1b[0m  \n\n", "red", "read"},
		"after a bar": {"100%|██| 3/3 [00:01<00:00,  2.00it/s]sum 5", "\r  0%|  | 0/3 [00:00<?, ?it/s]sum 5", "100%|██| 3/3 [00:01<00:00,  2.00it/s]sum 6"},
	})
}

func TestNumbers(t *testing.T) {
	checkNearMisses(t, plain, map[string]nearMiss{
		"float":     {"x=0.30000000000000004", "x=0.3", "x=0.30001"},
		"unit":      {"1.50000001kg", "1.5kg", "1.5g"},
		"exponent":  {"1.0000001e+20", "1e+20", "1e+21"},
		"near zero": {"1.2e-17", "0", "1.2e-9"},
		"nan":       {"nan", "NaN", "0.0"},
		"zero":      {"[0. 1.]", "[-0.  1.]", "[0. -1.]"},
		"complex":   {"(1.0+0.0j)", "(1.0-0.0j)", "(1.0+0.1j)"},
		"padding":   {"     a\n---\n0  0.0", "      a\n----\n0  -0.0", "      a\n----\n0  -0.1"},
		"wrapping":  {"[0. 1. 2.\n 3.]", "[-0.  1.\n  2.  3.]", "[-0.  1.\n  2.  4.]"},
	})
}

func TestWarnings(t *testing.T) {
	checkNearMisses(t, stderr, map[string]nearMiss{
		"python":         {"/a/b.py:3: FutureWarning: old\n  f()\nnote 1\n", "note 1\n", "/a/b.py:3: FutureWarning: old\n  f()\nnote 2\n"},
		"continued":      {"b.py:3: ConvergenceWarning: \nmore\n\n    https://x\n  f()\n", "", "b.py:3: ConvergenceWarning: \n  f()\n  indented\n"},
		"no source line": {"<string>:1: UserWarning: w\nnote\n  1\n", "note\n  1\n", "<string>:1: UserWarning: w\nnote\n  2\n"},
		"after a bar":    {"\r 50%|█ | 1/2 [00:00<00:00, 5.00it/s]b.py:3: UserWarning: w\n  f()\n", "", "failed"},
		"IRkernel":       {"Warning message in log(-1):\n“NaNs\nproduced”\nnote 1\n", "note 1\n", "Warning message:\n“w”\nnote 2\n"},
		"R console":      {"Warning messages:\n1: In f() :\n  w\n2: In g() : w\n", "", "Warning: disk is full\n"},
		"tqdm":           {"\rload:   0%|  | 0/3 [00:00<?, ?it/s]\n\r3it [00:02,  1.10s/it]\n", "", "50%|half"},
	})
}

func TestDataThatLooksLikeNoise(t *testing.T) {
	for _, pair := range [][2]string{
		{"0xff", "0xfe"},
		{"0xdeadbeef", "0xdeadbeee"},
		{"found at 0xdeadbeef", "found at 0xdeadbeee"},
		{"2024-01-02 03:04:05", "2024-01-02 03:04:06"},
		{"Timestamp('2024-01-02 03:04:05.000001')", "Timestamp('2024-01-02 03:04:05.000002')"},
		{"2024-01-02 03:04:05  ERROR  3", "2024-01-02 03:04:06  ERROR  3"},
		{"2024-01-02 03:04:05,100,a", "2024-01-02 03:04:05,101,a"},
		{"Time: 03:04:05", "Time: 03:04:06"},
		{"1.5 s", "2.5 s"},
		{"took 3 samples", "took 4 samples"},
		{"Runtime: 120 min", "Runtime: 121 min"},
		{"/tmp/a.csv", "/tmp/b.csv"},
		{"a.py:1: UserWarning: a", "a.py:1: UserWarning: b"},
		{"123456789012345678901234567890", "123456789012345678901234567891"},
		{"I count 100000000.", "I count 100000001."},
		{"1", "1.0"},
		{"1.10.3", "1.1.3"},
		{"1.2.10", "1.2.1"},
		{"Python 3.10", "Python 3.1"},
		{"12345678e1", "12345679e1"},
		{"inf", "-inf"},
		{"1e+999", "2e+999"},
		{"a b", "ab"},
		{"  a\ntook 1 s", "a\ntook 2 s"},
		{"a\n\nb", "a\nb"},
	} {
		if Outputs(list(stdout(pair[0])), list(stdout(pair[1])), usual) == nil {
			t.Errorf("%q is the same as %q", pair[0], pair[1])
		}
	}
}
