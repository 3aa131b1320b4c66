package cli

import (
	"os"
	"time"
)

// ready can't tell here: a console is signalled by any key, and a read would then block until Enter.
func ready(*os.File, time.Duration) bool { return false }
