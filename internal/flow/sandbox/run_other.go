//go:build !linux

package sandbox

import (
	"context"
	"errors"
)

// Available returns why this machine has no sandbox.
func Available() error { return errors.New("it needs Linux") }

// Run fails, as there is no sandbox.
func Run(context.Context, Job) (Result, error) { return Result{}, Available() }

// Supervise fails, as there is no sandbox.
func Supervise() int { return 1 }
