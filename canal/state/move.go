package state

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
)

// movedName is the blob that says where the others have gone. It cannot be a sink's.
const movedName = "+moved"

// CheckNotMoved returns an error if a store's blobs are now elsewhere, so that nothing starts from old ones, or afresh.
func CheckNotMoved(store Store) error {
	to, err := store.Load(movedName)
	if to != nil {
		return fmt.Errorf("the state has been moved to %s; set state to that in the config", to)
	}
	return err
}

// Move takes all blobs from one store to another, which must have none of its own. Nothing may
// be running on either. If it is cut short it can be run again.
func Move(from, to Home) error {
	names, blobs, err := loadAll(from)
	if err != nil {
		return err
	}
	// Once the note is there, the other side has all, and some may be gone from this one.
	if note, resumes := blobs[movedName]; resumes && (string(note) != to.Place() || len(names) == 1) {
		return CheckNotMoved(from)
	} else if !resumes {
		if err := copyAll(from, to, names, blobs); err != nil {
			return err
		}
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name == movedName })
	err = to.Delete(movedName)
	for i := 0; i < len(names) && err == nil; i++ {
		err = from.Delete(names[i])
	}
	return err
}

func copyAll(from, to Home, names []string, blobs map[string][]byte) error {
	_, present, err := loadAll(to)
	switch {
	case err != nil:
		return err
	case len(names) == 0:
		return fmt.Errorf("%s has no state to move", from.Place())
	}
	for name, blob := range present {
		if name != movedName && !bytes.Equal(blob, blobs[name]) {
			return fmt.Errorf("%s already has a state of its own, such as %s; choose another place, or delete that one", to.Place(), to.Where(name))
		}
	}
	// Until both sides agree, the new one sends whoever starts there back to the old.
	if err := to.Save(movedName, []byte(from.Place())); err != nil {
		return err
	}
	note, err := from.Load(movedName)
	if note != nil {
		return cmp.Or(to.Delete(movedName), fmt.Errorf("%s and %s are the same place, so there is nothing to move; just set state to either", from.Place(), to.Place()))
	}
	for i := 0; i < len(names) && err == nil; i++ {
		err = to.Save(names[i], blobs[names[i]])
	}
	if err != nil {
		return err
	}
	return from.Save(movedName, []byte(to.Place()))
}

func loadAll(store Home) (names []string, blobs map[string][]byte, err error) {
	names, err = store.Names()
	blobs = map[string][]byte{}
	for i := 0; i < len(names) && err == nil; i++ {
		blobs[names[i]], err = store.Load(names[i])
	}
	return names, blobs, err
}
