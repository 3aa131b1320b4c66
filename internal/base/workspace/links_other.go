//go:build !linux

package workspace

func surelyLinkless(string) bool { return false }
