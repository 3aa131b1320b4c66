//go:build !linux

package kernel

import (
	"errors"
)

func adoptOrphans() error { return errors.New("forking is only safe on Linux") }

// Memory is only needed for checkpoints, which this system does not have.
func Memory(int) (share, whole int) { return 0, 0 }

// Resident is only needed for checkpoints too.
func Resident(int) int { return 0 }

func working(int) bool { return false }
