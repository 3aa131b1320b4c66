//go:build !linux && !darwin

package sandbox

import (
	"context"
	"errors"
)

// Available returns why this machine has no sandbox.
func Available() error { return errors.New("it needs Linux or macOS") }

// Weakness is "", as there is no sandbox.
func Weakness() string { return "" }

// Run fails, as there is no sandbox.
func Run(context.Context, Job) (Result, error) { return Result{}, Available() }

// Supervise fails, as there is no sandbox.
func Supervise() int { return 1 }
