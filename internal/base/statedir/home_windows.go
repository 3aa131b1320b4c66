package statedir

import "os"

func shortTemp() string { return os.TempDir() }

func owns(os.FileInfo) bool { return true }

// restrict has nothing to do: a folder inherits the access list of the user's profile.
func restrict(string) error { return nil }
