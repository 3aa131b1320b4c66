package proctree

// A Lock is one that a process holds on a file.
type Lock struct {
	Path      string
	Exclusive bool
	Holder    Process
	Notebook  string // the file that the holder is a Jupyter kernel for, if it is one
}
