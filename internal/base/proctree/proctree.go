// Package proctree finds the processes that another has started.
package proctree

// A Process is one entry of the system's list.
type Process struct {
	PID    int    `json:"pid"`
	Parent int    `json:"parent"`
	Name   string `json:"name"`
	Ended  bool   `json:"ended"` // and its parent has yet to ask how

	group int
}

// StartedBy lists a process's children, and the other members of the process group that it leads.
func StartedBy(pid int) ([]Process, error) {
	all, err := candidates(pid)
	var found []Process
	for _, p := range all {
		if p.PID != pid && (p.Parent == pid || p.group == pid && !p.Ended) {
			found = append(found, p)
		}
	}
	return found, err
}
