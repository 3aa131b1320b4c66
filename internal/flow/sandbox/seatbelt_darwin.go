package sandbox

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

const seatbeltBase = `(version 1)
(deny default)
(allow process-exec process-fork sysctl-read file-read-metadata ipc-posix-sem)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read* (literal "/"))
(allow file-read* file-write-data (subpath "/dev/fd") (literal "/dev/null") (literal "/dev/zero") (literal "/dev/random") (literal "/dev/urandom"))
`

const seatbeltNetwork = `(allow system-socket)
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow network-inbound network-bind (local ip))
(allow mach-lookup (global-name "com.apple.SystemConfiguration.configd") (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.trustd.agent"))
`

const system = `/usr /bin /sbin /System/Library /System/Cryptexes /System/Volumes/Preboot /Library/Apple /Library/Frameworks
	/Library/Developer/CommandLineTools /Applications/Xcode.app /opt/homebrew/bin /opt/homebrew/lib /opt/homebrew/opt /opt/homebrew/Cellar
	/opt/homebrew/etc/ca-certificates /nix/store /private/var/db/timezone /private/var/select
	/private/etc/ssl /private/etc/hosts /private/etc/services /private/etc/protocols /private/etc/apache2/mime.types`

// seatbelt returns the start of the command. The last rule that fits counts, so those for inner paths come later. Paths are
// parameters, and never a part of the profile's text.
func seatbelt(job Job) []string {
	type rule struct{ path, verdict string }
	const read, write = "allow file-read* file-map-executable", "allow file-read* file-map-executable file-write*"
	var rules []rule
	for _, path := range job.Hidden {
		rules = append(rules, rule{path, "deny file-read-data file-read-xattr file-write*"})
	}
	for _, path := range slices.Concat(strings.Fields(system), job.Runtime) {
		if target, err := filepath.EvalSymlinks(path); err == nil {
			rules = append(rules, rule{target, read})
		}
	}
	for _, grant := range job.Grants {
		rules = append(rules, rule{grant.Path, map[bool]string{false: read, true: write}[grant.Write]})
	}
	rules = append(rules, rule{job.Folder, read}, rule{job.own(), write}, rule{job.temp(), write})
	slices.SortStableFunc(rules, func(a, b rule) int { return cmp.Compare(len(a.path), len(b.path)) })
	argv, profile := []string{"/usr/bin/sandbox-exec"}, seatbeltBase
	if job.Network {
		profile += seatbeltNetwork
	}
	for i, r := range rules {
		argv = append(argv, "-D", fmt.Sprintf("P%d=%s", i, r.path))
		profile += fmt.Sprintf("(%s (subpath (param \"P%d\")))\n", r.verdict, i)
	}
	return append(argv, "-p", profile)
}
