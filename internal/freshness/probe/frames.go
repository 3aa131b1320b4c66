package probe

// FramesKey is the field in a request's metadata that says whether Frames are wanted. The answer holds
// until another request gives one.
const FramesKey = "nbkeel_frames"

// Frames are the facts about the pandas and polars frames that an execution wrote.
type Frames struct {
	Written []Frame `json:"written"` // as it left them
	Sources []Frame `json:"sources"` // as it first used them, less those that it had made from other frames
	Steps   []Step  `json:"steps"`
}

// A Frame is the measures of one table. Past the probe's budget, columns are left out.
type Frame struct {
	Name    string   `json:"name"`
	Rows    int      `json:"rows"`
	Columns []Column `json:"columns"`
	New     bool     `json:"new"` // a source that the same execution made; its columns have no Spread
}

// A Column is the measures of one column, or of an even sample of it.
type Column struct {
	Name    string  `json:"name"`
	Read    int     `json:"read"` // how many of its values the counts are of
	Missing int     `json:"missing"`
	Spread  *Spread `json:"spread"` // nil unless it is numeric
}

// A Spread says how the finite numbers in a column lie.
type Spread struct {
	Count     int        `json:"count"`
	Infinite  int        `json:"infinite"`
	Quartiles [3]float64 `json:"quartiles"`
	Low       Tail       `json:"low"`
	High      Tail       `json:"high"`
	Sum       float64    `json:"sum"` // if a tail has gaps
}

// A Tail is the outer tenth of the numbers, on one side.
type Tail struct {
	Extreme float64 `json:"extreme"`
	Anchor  float64 `json:"anchor"` // where the other tail begins
	Gaps    []Gap   `json:"gaps"`   // from the inside out
	Row     int     `json:"row"`    // the extreme's position, if there are gaps
}

// A Gap is an empty stretch, over three times as long as the way from its start back to the anchor.
type Gap struct {
	From   float64 `json:"from"`
	To     float64 `json:"to"`
	Beyond int     `json:"beyond"` // how many values
}

// A Step is a statement that may have written a frame, with the functions that it called.
type Step struct {
	Inputs  []Size   `json:"inputs"` // just before it, in the order of the code
	Outputs []Size   `json:"outputs"`
	Words   []string `json:"words"`   // its names, attributes, keywords and strings
	Stores  []string `json:"stores"`  // the names that it binds
	Selects bool     `json:"selects"` // beside a join or a drop, it has a subscript that may pick rows
}

// A Size is a frame's outline at one moment.
type Size struct {
	Name    string   `json:"name"`
	Library string   `json:"library"`
	Rows    int      `json:"rows"`
	Columns []string `json:"columns"`

	// For the input of a join:
	Keys    []string `json:"keys"`    // the likely ones; none stands for the index
	Read    int      `json:"read"`    // how many of its first rows were looked at
	Repeats int      `json:"repeats"` // how many of those have the keys of an earlier row
}
