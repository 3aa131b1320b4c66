//go:build !linux && !darwin && !windows

package proctree

import "errors"

func candidates(int) ([]Process, error) { return nil, errors.ErrUnsupported }
