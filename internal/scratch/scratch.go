// Package scratch makes temporary files that cannot be left behind.
package scratch

import "os"

// File returns a private file with no name, which goes when it is closed or the process ends.
func File() (*os.File, error) {
	file, err := os.CreateTemp("", "tailrace-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}
