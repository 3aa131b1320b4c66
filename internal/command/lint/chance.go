package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/freshness/pysource"
)

// A generator is a library's shared source of random numbers, named by the call that seeds it.
type generator string

const (
	pythonGenerator generator = "random.seed(0)"
	numpyGenerator  generator = "np.random.seed(0)"
	torchGenerator  generator = "torch.manual_seed(0)"
	flowGenerator   generator = "tf.random.set_seed(0)"
)

// These draw from numpy's generator unless they are given a random_state.
const (
	sklearnDrawers = `train_test_split ShuffleSplit StratifiedShuffleSplit GroupShuffleSplit RepeatedKFold RepeatedStratifiedKFold
		RandomizedSearchCV RandomForestClassifier RandomForestRegressor ExtraTreesClassifier ExtraTreesRegressor IsolationForest
		BaggingClassifier BaggingRegressor KMeans MiniBatchKMeans GaussianMixture MLPClassifier MLPRegressor SGDClassifier
		SGDRegressor TSNE shuffle resample make_blobs make_classification make_regression make_moons make_circles`
	sampleKeywords = "n frac replace weights axis ignore_index"
)

// chance finds random numbers that would differ in another run.
type chance struct {
	*walk
	settled map[generator]bool // seeded, or already reported
	seeded  bool               // any of them
	pandas  bool
}

func newChance(w *walk) *chance { return &chance{walk: w, settled: map[generator]bool{}} }

func (c *chance) check(cell codeCell) {
	for _, module := range cell.facts.Imports {
		c.pandas = c.pandas || strings.HasPrefix(module, "pandas")
	}
	seen := map[string]bool{}
	for _, call := range cell.facts.Calls {
		if call.Via != "" {
			c.seed(call)
			continue
		}
		c.call(cell, call, call.Line, "")
		c.follow(call.Name, true, seen, func(name string, f function, sure bool) {
			for _, inner := range f.Calls {
				c.seed(inner)
			}
			for _, inner := range f.Calls {
				if sure {
					c.call(cell, inner, call.Line, name)
				}
			}
		})
	}
}

func (c *chance) seed(call pysource.Call) {
	var seeded []generator
	switch full := c.fullName(call.Name); {
	case among(full, "random.seed random.setstate"):
		seeded = []generator{pythonGenerator}
	case among(full, "numpy.random.seed numpy.random.set_state"):
		seeded = []generator{numpyGenerator}
	case among(full, "torch.manual_seed torch.random.manual_seed"):
		seeded = []generator{torchGenerator}
	case among(full, "tensorflow.random.set_seed tensorflow.set_random_seed"):
		seeded = []generator{flowGenerator}
	case strings.Contains(strings.ToLower(pysource.LastPart(full)), "seed") && !startsWith(full, "numpy. torch."):
		// seed_everything, set_seed and their like
		seeded, call.Bare = []generator{pythonGenerator, numpyGenerator, torchGenerator, flowGenerator}, false
	}
	for _, g := range seeded {
		if !call.Bare {
			c.settled[g], c.seeded = true, true
		}
	}
}

func (c *chance) call(cell codeCell, call pysource.Call, line int, inside string) {
	c.seed(call)
	if call.Assigns || call.Spreads && !strings.Contains(call.Name, "random.") || hasKeyword(call, "random_state seed generator rng") {
		return
	}
	what := "`" + strings.TrimPrefix(call.Name, ".") + "`"
	if inside != "" {
		what += ", which `" + inside + "` calls,"
	}
	f := Finding{Rule: Unseeded, Line: line, Message: what + " has no seed, so each run gives other results"}
	if call.Bare && among(c.fullName(call.Name), "numpy.random.default_rng numpy.random.RandomState random.Random") {
		f.Fix = fmt.Sprintf("give it a seed: %s(0)", call.Name)
		c.report(cell.Cell, f)
		return
	}
	switch g, takesState := c.drawsFrom(call); {
	case g == "" || c.settled[g]:
	case takesState:
		f.Fix = fmt.Sprintf("pass random_state=0, or call %s above", g)
		c.report(cell.Cell, f)
	default:
		c.settled[g] = true // one seed fixes them all
		f.Fix = fmt.Sprintf("call %s above", g)
		c.report(cell.Cell, f)
	}
}

// drawsFrom returns the shared generator that a call uses, and whether it could be given a random_state.
func (c *chance) drawsFrom(call pysource.Call) (g generator, takesState bool) {
	full := c.fullName(call.Name)
	if full == "" {
		if c.samplesTable(call) {
			return numpyGenerator, true
		}
		return "", false
	}
	last := pysource.LastPart(full)
	module := strings.TrimSuffix(full, "."+last)
	draws := last != "" && last[0] >= 'a' && !among(last, "seed default_rng getstate setstate get_state set_state set_seed")
	switch {
	case module == "random" && draws:
		return pythonGenerator, false
	case module == "numpy.random" && draws:
		return numpyGenerator, false
	case module == "torch" && among(last, "rand randn randint randperm rand_like randn_like normal bernoulli multinomial"):
		return torchGenerator, false
	case module == "tensorflow.random" && among(last, "normal uniform shuffle truncated_normal categorical"):
		return flowGenerator, false
	case strings.HasPrefix(module, "scipy.stats") && last == "rvs",
		strings.HasPrefix(module, "sklearn") && among(last, sklearnDrawers) && (last != "train_test_split" || !hasKeyword(call, "shuffle")):
		return numpyGenerator, true
	}
	return "", false
}

// samplesTable tells a table's sample from that of a model or distribution, as far as its arguments do.
func (c *chance) samplesTable(call pysource.Call) bool {
	foreign := slices.ContainsFunc(call.Keywords, func(keyword string) bool { return !among(keyword, sampleKeywords) })
	return strings.HasSuffix(call.Name, ".sample") && !foreign &&
		(hasKeyword(call, "frac") || c.pandas && !c.seeded && call.Args < 2)
}

func hasKeyword(call pysource.Call, list string) bool {
	return slices.ContainsFunc(call.Keywords, func(keyword string) bool { return among(keyword, list) })
}
