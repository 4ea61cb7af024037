package state

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

// Folder is a Store with one file per blob. Anyone may Load from it. Save only
// while holding its Lock.
type Folder string

// ErrLocked means that another process holds a folder's lock.
var ErrLocked = errors.New("another Tailrace is running on it")

// Lock creates the folder and takes it for this process, until unlock or the process's end.
func (f Folder) Lock() (unlock func(), err error) {
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return nil, fmt.Errorf("cannot create the state folder: %w; set state to a folder that can be written", err)
	}
	lock := flock.New(filepath.Join(string(f), "lock"))
	switch locked, err := lock.TryLock(); {
	case err != nil:
		return nil, fmt.Errorf("cannot lock the state folder: %w", err)
	case !locked:
		return nil, fmt.Errorf("state folder %s: %w; stop that one, or give this one its own state and keys", f, ErrLocked)
	}
	return func() { _ = lock.Unlock() }, nil
}

// Where returns the path of a blob's file.
func (f Folder) Where(name string) string { return filepath.Join(string(f), name+".json") }

// Place implements Home.
func (f Folder) Place() string {
	path, _ := filepath.Abs(string(f)) // it fails only without a working directory
	return path
}

// Identity implements Home.
func (f Folder) Identity() (string, error) {
	machine, _ := os.Hostname()
	return machine + "\x00" + Folder(f.Place()).Where(""), nil
}

// Names implements Home.
func (f Folder) Names() (names []string, err error) {
	files, err := os.ReadDir(string(f))
	for _, file := range files {
		if name, isBlob := strings.CutSuffix(file.Name(), ".json"); isBlob {
			names = append(names, name)
		}
	}
	return names, err
}

// Delete implements Home.
func (f Folder) Delete(name string) error {
	if err := os.Remove(f.Where(name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Load implements Store.
func (f Folder) Load(name string) ([]byte, error) {
	blob, err := os.ReadFile(f.Where(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return blob, err
}

// Save implements Store. The draft has a fixed name, so that crashes leave no litter.
func (f Folder) Save(name string, blob []byte) error {
	draft := f.Where(name) + ".tmp"
	err := writeDurably(draft, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, blob)
	if err == nil {
		err = os.Rename(draft, f.Where(name))
	}
	if err == nil {
		err = writeDurably(string(f), os.O_RDONLY, nil)
	}
	return err
}

func writeDurably(path string, flags int, data []byte) error {
	file, err := os.OpenFile(path, flags, 0o600)
	if err != nil {
		return err
	}
	if data != nil {
		_, err = file.Write(data)
	}
	if err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

// IsLocked reports whether a process holds the folder's lock. It creates nothing.
func (f Folder) IsLocked() (bool, error) {
	lock := flock.New(filepath.Join(string(f), "lock"), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return !free && err == nil, err
}
