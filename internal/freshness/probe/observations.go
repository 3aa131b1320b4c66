package probe

// Observations are the facts that the probe's observers add to the report of an execution.
type Observations struct {
	SystemFiles SystemFiles `json:"system_files"`
	Network     *Network    `json:"network"` // nil if it used none
}

// Network is an execution's use of the network or of a database server.
type Network struct {
	Hosts []string `json:"hosts"` // as far as they are known, with their ports; or the paths of sockets
	Began int64    `json:"began"` // in seconds of Unix time
}

// Determinism says what could make another run of the same code, on the same inputs, give something else.
type Determinism struct {
	Doubts  []string `json:"doubts"`  // the code that it used which is not known to be deterministic
	Clock   string   `json:"clock"`   // how it may have asked for the date
	Timer   bool     `json:"timer"`   // it used one, such as time.time
	Entropy string   `json:"entropy"` // what it used that is new in each process
}

// SystemFiles are the files that Facts leave out: those of the system, of packages and of settings.
type SystemFiles struct {
	Read     []string `json:"read"`
	Volatile string   `json:"volatile"` // one that is not listed, as it has no lasting content or there were too many
}
