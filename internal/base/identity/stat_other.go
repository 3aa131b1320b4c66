//go:build unix && !linux

package identity

import "io/fs"

func statOf(path string) (stat, fs.FileMode, error) { return plainStat(path) }

// arrived does not go by the time of birth, which these systems carry over when they copy or move a file.
func (s stat) arrived() int64 { return s.Changed }
