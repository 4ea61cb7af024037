package servers

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// nobody is the conventional id of the user, and of the group, that owns nothing.
const nobody = 65534

// dropRoot has the server run as nobody if we are root, and gives it the named files.
func (d *daemon) dropRoot(files []string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	d.user = &syscall.Credential{Uid: nobody, Gid: nobody}
	for _, file := range files {
		if err := os.Chown(file, nobody, nobody); err != nil {
			return err
		}
	}
	return nil
}

// linkTree makes a folder's files appear in a second place, where anybody may read them:
// as hard links, or as copies on another file system.
func linkTree(from, to string) error {
	return filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		target := filepath.Join(to, strings.TrimPrefix(path, from))
		switch {
		case err != nil:
			return err
		case entry.IsDir():
			return errors.Join(os.Mkdir(target, 0o755), os.Chmod(target, 0o755)) // whatever the umask
		case entry.Type() == fs.ModeSymlink:
			destination, err := os.Readlink(path)
			if err != nil {
				return err
			}
			return os.Symlink(destination, target)
		case os.Link(path, target) == nil:
			return nil
		}
		return copyProgram(path, target)
	})
}

func copyProgram(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Chmod(0o755), target.Close())
}
