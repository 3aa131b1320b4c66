package doctor

import (
	"errors"
	"io/fs"

	"golang.org/x/sys/windows"
)

// writable opens the folder with the right to add files, and adds none. A folder that is not there is no fault.
func writable(dir string) error {
	name, err := windows.UTF16PtrFromString(dir)
	if err != nil {
		return err
	}
	const shared = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	handle, err := windows.CreateFile(name, windows.FILE_WRITE_DATA, shared, nil, windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS, 0)
	if err == nil {
		return windows.CloseHandle(handle)
	}
	if errors.Is(err, fs.ErrPermission) {
		return err
	}
	return nil
}

func freeBytes(dir string) (free int, known bool) {
	var available uint64
	name, err := windows.UTF16PtrFromString(dir)
	if err == nil {
		err = windows.GetDiskFreeSpaceEx(name, &available, nil, nil)
	}
	return int(available), err == nil
}
