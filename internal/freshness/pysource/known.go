package pysource

import (
	"strings"
	"sync"
)

// traits are what is known of a function or method. One with none may do anything to what it is given.
type traits uint8

const (
	looks           traits = 1 << iota // it changes neither its receiver nor its arguments
	sparesArguments                    // it may change its receiver only
	acts                               // it has some effect outside the program, or depends on chance
	iterates                           // it uses up an argument that is an iterator
	wraps                              // its result iterates over its arguments
	views                              // its result may be part of what it was given
	copies                             // its result may hold the elements of what it was given
	callsBack                          // it hands its receiver's data to a function
)

// known has functions by their full name, and methods by a dot and theirs.
var known = sync.OnceValue(func() map[string]traits {
	all := make(map[string]traits, 1024)
	add := func(prefix string, t traits, names string) {
		for name := range strings.FieldsSeq(names) {
			all[prefix+name] = t
		}
	}
	knownBuiltins(add)
	knownLibraries(add)
	knownMethods(add)
	return all
})

type adder func(prefix string, t traits, names string)

func knownBuiltins(add adder) {
	add("", looks, `print display len repr str int float bool complex bytes type isinstance issubclass hasattr callable
		id hash abs round pow divmod ord chr bin hex oct format ascii range slice dir help pprint
		Exception ValueError TypeError KeyError RuntimeError NotImplementedError AssertionError IndexError`)
	add("", looks|iterates, "sum any all")
	add("", looks|iterates|copies, "list tuple set frozenset dict sorted Counter")
	add("", looks|iterates|views, "min max")
	add("", looks|wraps, "enumerate zip reversed iter getattr")
	add("", looks|wraps|callsBack, "map filter")
	add("", looks|acts, "open input")
}

func knownLibraries(add adder) {
	add("numpy.", looks, `mean median std var min max amin amax argmin argmax argsort sort prod cumsum cumprod abs absolute
		sqrt exp log log2 log10 log1p expm1 sin cos tan tanh arctan arctan2 power square sign floor ceil round around clip
		dot matmul outer inner cross trace where nonzero unique isnan isinf isfinite isin isclose allclose array_equal any all
		zeros ones empty full eye identity arange linspace logspace zeros_like ones_like full_like array copy concatenate
		stack vstack hstack column_stack append insert delete tile repeat percentile quantile histogram bincount corrcoef cov
		diff average nanmean nanmedian nanstd nansum nanmin nanmax count_nonzero maximum minimum add subtract multiply divide
		meshgrid polyfit polyval interp shape size ndim float32 float64 int32 int64 linalg.norm linalg.inv linalg.det
		linalg.solve linalg.eig linalg.svd sum`)
	add("numpy.", looks|views, "asarray reshape ravel transpose squeeze expand_dims diag flip split")
	add("numpy.", looks|acts, "load loadtxt genfromtxt save savez savetxt")
	add("numpy.random.", sparesArguments, "seed rand randn randint random normal uniform choice permutation default_rng")
	add("random.", sparesArguments|views, "seed random randint randrange uniform gauss choice choices sample")
	add("pandas.", looks, `merge crosstab pivot_table melt get_dummies to_datetime to_numeric to_timedelta cut qcut isna isnull
		notna notnull date_range unique Timestamp Timedelta get_option`)
	add("pandas.", looks|iterates, "concat")
	add("pandas.", looks|iterates|views, "DataFrame Series Index")
	add("pandas.", looks|acts|iterates, "read_csv read_excel read_json read_parquet read_table")
	add("matplotlib.pyplot.", looks, `plot scatter bar barh hist boxplot pie imshow contour contourf errorbar fill_between title
		suptitle xlabel ylabel xlim ylim xticks yticks xscale yscale legend grid axis axhline axvline text annotate colorbar
		tight_layout show figure subplot subplots`)
	add("matplotlib.pyplot.", looks|acts, "savefig")
	add("seaborn.", looks, "heatmap histplot countplot boxplot violinplot scatterplot kdeplot pairplot displot distplot")
	add("seaborn.", looks|acts, "barplot lineplot regplot lmplot stripplot catplot relplot") // they bootstrap or jitter
	add("math.", looks, "sqrt exp log log2 log10 sin cos tan floor ceil pow fabs isnan isinf isclose factorial gcd hypot")
	add("statistics.", looks|iterates, "mean median mode stdev pstdev variance")
	add("os.path.", looks, "join basename dirname splitext exists isfile isdir abspath getsize")
	add("json.", looks, "dumps loads")
	add("re.", looks, "compile match search fullmatch findall sub split escape")
	add("time.", looks|acts, "time perf_counter sleep")
	add("collections.", looks|iterates|copies, "Counter OrderedDict defaultdict deque")
	add("IPython.display.", looks, "display HTML Markdown Image Latex Math")
	add("", looks, "copy.deepcopy pprint.pprint pathlib.Path")
	add("", looks|copies, "copy.copy")
}

func knownMethods(add adder) {
	add(".", looks, `describe info mean median mode std var sum prod min max count nunique unique value_counts quantile corr cov
		idxmin idxmax argmin argmax argsort any all abs round cumsum cumprod cummax cummin diff pct_change rank isna isnull
		notna notnull isin between duplicated equals memory_usage dot nonzero item to_string to_markdown to_html
		pivot pivot_table melt merge unstack stack nlargest nsmallest crosstab size query
		lower upper title capitalize strip lstrip rstrip split rsplit splitlines startswith endswith contains find rfind index
		format encode decode zfill ljust rjust center isdigit isalpha isalnum isspace islower isupper len strftime isoformat
		total_seconds issubset issuperset isdisjoint`)
	add(".", looks|copies, `copy tolist to_list to_dict flatten astype dropna fillna ffill bfill drop drop_duplicates
		sort_values sort_index reset_index set_index reindex shift clip where mask explode assign select_dtypes
		most_common union intersection difference`)
	add(".", looks|views, `head tail get keys values items reshape ravel transpose squeeze to_numpy to_frame groupby rolling
		expanding resample iterrows itertuples`)
	add(".", looks|callsBack|copies, "apply applymap map agg aggregate")
	add(".", looks|acts, "to_csv to_parquet to_json to_excel to_pickle")
	add(".", sparesArguments, `plot hist boxplot scatter bar barh imshow set_title set_xlabel set_ylabel set_xlim set_ylim
		set_xticks set_yticks legend axhline axvline fill_between write setdefault append add`)
}

// usualModule returns the module that a name stands for by custom. The import is often in another cell.
func usualModule(name string) string {
	switch name {
	case "np":
		return "numpy"
	case "pd":
		return "pandas"
	case "plt":
		return "matplotlib.pyplot"
	case "sns":
		return "seaborn"
	case "numpy", "pandas", "matplotlib", "seaborn", "math", "statistics", "os", "sys", "json", "re", "time", "random",
		"collections", "itertools", "copy", "pprint", "pathlib", "heapq", "bisect", "shutil", "torch", "tf", "scipy", "jnp":
		return name
	}
	return ""
}

func (s *site) traits() traits {
	if inplace := s.keywords["inplace"]; inplace != nil && inplace.text != "False" {
		return 0
	}
	t := known()[s.library]
	if s.library == "" && s.method != "" {
		t = s.methodTraits()
	}
	switch {
	case t&callsBack != 0 && (s.Args == 0 && s.Spreads || s.Args > 0 && !harmlessCallback(s.positional[0])),
		s.keywords["func"] != nil, s.keywords["key"] != nil && !harmlessCallback(s.keywords["key"]),
		s.keywords["overwrite_input"] != nil, s.writesToArgument():
		return 0
	case s.Spreads && t&looks != 0 && s.library != "print" && s.method != "format" && strings.Contains(s.node.kid(1).text, "**"):
		return 0 // inplace or out may be in there
	}
	return t
}

// writesToArgument recognises np.add(a, b, a) and df.to_csv(buffer).
func (s *site) writesToArgument() bool {
	name, numpy := strings.CutPrefix(s.library, "numpy.")
	return numpy && (s.Args > 1 && among(name, "abs sqrt exp log sin cos square") ||
		s.Args > 2 && among(name, "add subtract multiply divide maximum minimum power dot matmul")) ||
		strings.HasPrefix(s.method, "to_") && s.library == "" && s.Args > 0 && s.positional[0].kind == kName
}

// methodTraits tells apart, by their arguments, the methods that share a name.
func (s *site) methodTraits() traits {
	owner := s.node.kid(0).bare().kid(0)
	switch {
	case s.method == "join" && owner.kind == kString:
		return looks | iterates
	case s.method == "join" && s.Args > 0 && s.positional[0].kind != kNumber, // not a thread's
		s.method == "replace" && (s.Args != 1 || s.positional[0].kind == kCollection), // not a path's
		s.method == "rename" && s.Args == 0:
		return looks | copies
	case s.method == "get" && s.Args == 0, // a queue's
		s.method == "assign" && s.Args > 0: // a tensor's
		return 0
	case owner.kind == kAttribute && owner.last().text == "plot",
		among(s.method, "plot hist boxplot") && s.Args <= len(s.Strings) && s.keywords["data"] == nil && (s.Args == 0 || s.positional[0].kind == kString):
		return looks // a table's, not those of axes
	}
	return known()["."+s.method]
}

// harmlessCallback reports whether an argument is no function, a harmless one, or a lambda, which is analysed.
func harmlessCallback(n *node) bool {
	switch n.kind {
	case kLambda, kString, kConstant:
		return true
	case kSequence, kCollection, kPair:
		for _, kid := range n.kids {
			if kid.kind != kNumber && !harmlessCallback(kid) {
				return false
			}
		}
		return true
	}
	name := n.dotted()
	if root, rest, dotted := strings.Cut(name, "."); dotted {
		if name = "." + LastPart(name); usualModule(root) != "" {
			name = usualModule(root) + "." + rest
		}
	}
	return known()[name]&looks != 0
}
