package statedir

import (
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"sync"
)

// places are the default home, and where release 0.1.0 had it if that is another folder.
type places struct{ present, former string }

// defaultPlaces keeps the home out of the folders for caches and temporary files, which cleaners and restarts empty.
func defaultPlaces(system string) places {
	name := fmt.Sprintf("nbkeel-%d", os.Getuid())
	inTemp := filepath.Join(os.TempDir(), name)
	if system == "windows" {
		if dir := os.Getenv("LocalAppData"); dir != "" { // it is for data, and unlike AppData is not copied to other machines
			return places{present: filepath.Join(dir, "nbkeel")}
		}
		if dir := accountFolder(); dir != "" {
			return places{filepath.Join(dir, "AppData", "Local", "nbkeel"), inTemp}
		}
		return places{present: inTemp}
	}
	dir, p := os.Getenv("HOME"), places{former: inTemp}
	switch cache := os.Getenv("XDG_CACHE_HOME"); {
	case dir != "" && system == "linux":
		p.former = ""
	case dir != "" && system == "darwin":
		p.former = filepath.Join(dir, "Library", "Caches", "nbkeel")
	case filepath.IsAbs(cache) && system != "darwin":
		p.former = filepath.Join(cache, "nbkeel")
	case dir != "":
		p.former = filepath.Join(dir, ".cache", "nbkeel")
	}
	if dir == "" {
		dir = accountFolder()
	}
	switch {
	case dir == "":
		p.present = filepath.Join(lastingTemp, name)
		if _, err := private(p.present); err != nil { // another user may have taken the name
			p.present = p.former
		}
	case system == "darwin":
		p.present = filepath.Join(dir, "Library", "Application Support", "nbkeel")
	default:
		p.present = filepath.Join(dir, ".local", "state", "nbkeel")
	}
	return p
}

// lastingTemp is for an account that has no folder of its own. Unlike /tmp, it outlasts a restart.
const lastingTemp = "/var/tmp"

// accountFolder is the user's home folder as the system has it, for a service whose environment names none. It is "" if that is not theirs.
var accountFolder = sync.OnceValue(func() string {
	if account, err := user.Current(); err == nil && isFolder(account.HomeDir) && isOwn(account.HomeDir) {
		return account.HomeDir
	}
	return ""
})

func isOwn(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && owns(info)
}

// isFolder is false for a link to one.
func isFolder(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}
