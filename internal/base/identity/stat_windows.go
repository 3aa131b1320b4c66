package identity

import (
	"io/fs"

	"golang.org/x/sys/windows"
)

func statOf(path string) (stat, fs.FileMode, error) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return stat{}, 0, err
	}
	const shared = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	handle, err := windows.CreateFile(name, 0, shared, nil, windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS, 0)
	if err != nil {
		return stat{}, 0, err
	}
	defer windows.CloseHandle(handle)
	var info windows.ByHandleFileInformation
	if err := windows.GetFileInformationByHandle(handle, &info); err != nil {
		return stat{}, 0, err
	}
	s := stat{
		Device: uint64(info.VolumeSerialNumber), Inode: uint64(info.FileIndexHigh)<<32 | uint64(info.FileIndexLow), Born: info.CreationTime.Nanoseconds(),
		Size: int64(info.FileSizeHigh)<<32 | int64(info.FileSizeLow), Modified: info.LastWriteTime.Nanoseconds(),
	}
	if info.FileAttributes&windows.FILE_ATTRIBUTE_DIRECTORY != 0 {
		return s, fs.ModeDir, nil
	}
	return s, 0, nil
}

// arrived is unknown, as a move carries all of a file's times over.
func (stat) arrived() int64 { return 0 }
