package session

import "testing"

func TestDataInASystemFolderIsNoSystemPath(t *testing.T) {
	for path, want := range map[string]bool{
		"/": true, "/dev/null": true, "/proc/self/status": true, "/usr/bin/env": true, "/usr/local/lib/libz.so": true, "/tmp": true,
		"/dev/shm/rates.csv": false, "/etc/rates.conf": false, "/tmp/rates.csv": false, "/usr/share/dict/words": false, "/process/rates.csv": false,
	} {
		if systemPath().MatchString(path) != want {
			t.Errorf("%s is the system's: %v", path, !want)
		}
	}
}
