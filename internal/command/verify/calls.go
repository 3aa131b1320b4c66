package verify

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/nbkeel/nbkeel/internal/freshness/pysource"
)

// A hazard is how a call is known to make two runs of the same code differ. It rules out reuse even where two
// runs agree. A call with none is not thereby safe: see agreement.go.
type hazard int

const (
	harmless hazard = iota
	reads           // a file, from native code
	writes          // a file, from native code
	checks          // whether a file exists
	removes         // a file, so that it matters whether one was there
	measures        // a file's size, time or the like
	arranges        // folders, links and permissions
	leaves          // the kernel's process
	detaches        // work that may go on between cells, when nothing is watched
	novel           // a value that is new on each run
	seedless        // a generator, unless it is given a seed
	clock           // see clockMatters
)

type callRule struct {
	hazard  hazard
	pattern *regexp.Regexp
}

// callRules go by a call's full name, and the first that matches counts.
var callRules = sync.OnceValue(func() []callRule {
	rule := func(h hazard, whole, last string) callRule {
		return callRule{h, regexp.MustCompile(`^(` + whole + `)$|(^|\.)(` + last + `)$`)}
	}
	const never = `\x00`
	return []callRule{
		// These go through Python's own open, where the probe sees each file.
		rule(harmless, `pandas\.read_(csv|table|json|excel|pickle|fwf|html|xml|stata)|(sklearn|seaborn)\..*load_\w+|numpy\.(memmap|fromfile)|`+
			`matplotlib\..*imread|(torch|datasets)\..*Dataset|pyarrow\.(array|table|schema|field)|socket\.gethostname`,
			`(read|write)_(text|bytes)|load_dotenv|load_workbook|load_state_dict|write_html`),
		rule(novel, `time\.(strftime|localtime|gmtime|ctime|asctime)|secrets\.\w+`, `now|utcnow|today|uuid[14]|urandom|getp?pid|SystemRandom`),
		rule(clock, `time\.(time|perf_counter|monotonic|process_time)(_ns)?|timeit\.default_timer`, never),
		rule(seedless, `random\.Random`, `default_rng|RandomState|SeedSequence|PCG64|MT19937|seed`),
		rule(leaves, `(multiprocessing|socket|socketserver|ctypes|cffi|mmap|tempfile|dbm|shelve)\..*|os\.(fork|pipe|spawn\w+|posix_spawnp?)|`+
			`joblib\.(Parallel|Memory)`, `ProcessPoolExecutor|create_engine|read_sql\w*|to_sql|connect`),
		rule(detaches, `threading\.(Thread|Timer)|asyncio\.(create_task|ensure_future)`, `start_new_thread|submit`),
		rule(checks, `os\.access`, `l?exists|is_?(file|dir)|islink|is_symlink`),
		rule(removes, `os\.(remove|rename|replace)|shutil\.move`, `unlink`),
		rule(measures, `os\.path\.(realpath|samefile)|shutil\.(which|disk_usage)|(linecache|pkgutil)\..*|importlib\.(import_module|util\.find_spec)`,
			`getsize|get[mac]time|[lf]?stat|readlink`),
		rule(arranges, `os\.link`, `mkdir|makedirs|rmdir|removedirs|rmtree|copytree|symlink|(sym|hard)link_to|chmod|utime`),
		rule(measures, `(duckdb|rasterio|tables|h5py|netCDF4)\..*`, `HDFStore|to_hdf`), // which may read and write at once
		rule(writes, never, `(write|sink|save)_\w+|imwrite|to_(parquet|feather|orc|netcdf|zarr|file)|\w*(Parquet|Video|CSV)Writer`),
		rule(reads, never, `(read|scan|load|open)_\w+|imread|File|Dataset|dataset|DMatrix|Booster|ParquetFile|ParquetDataset|OSFile|memory_map|`+
			`input_stream|VideoCapture|sql|from_file|from_pretrained`),
	}
})

// seenLibraries are known to open files through Python, but for what callRules name.
var seenLibraries = strings.Fields("PIL ast bz2 codecs csv dateutil dill gzip io joblib json lzma marshal matplotlib numpy os pandas pathlib " +
	"pickle scipy sys tarfile toml tomllib torch tqdm urllib wave xml yaml zipfile")

// hazardOf judges a call by its full name. library is the installed package that it comes from, if that is known.
func hazardOf(name, library string) hazard {
	for _, rule := range callRules() {
		if rule.pattern.MatchString(name) {
			return rule.hazard
		}
	}
	if library == "" || slices.Contains(seenLibraries, library) {
		return harmless
	}
	switch strings.ToLower(pysource.LastPart(name)) {
	case "open", "read", "load", "parse":
		return reads
	case "save", "write":
		return writes
	}
	return harmless
}

func firstPart(name string) string {
	first, _, _ := strings.Cut(name, ".")
	return first
}
