//go:build !linux && !darwin

package identity

func attribute(string, string) string { return "" }

func setAttribute(string, string, string) {}
