package client

import (
	"crypto/rand"
	"encoding/hex"
	"strings"
)

// What a key may hold beside a plain value. No UTF-8 text, so nothing that a rule writes, has
// the byte 0xFF.
const (
	reserved     = "\xfftailrace:"
	leasePrefix  = reserved + "lease:"
	escapePrefix = reserved + "value:"
	absent       = "null"
)

const tokenBytes = 16

func newToken() string {
	var token [tokenBytes]byte
	rand.Read(token[:])
	return hex.EncodeToString(token[:])
}

func isToken(text string) bool {
	token, err := hex.DecodeString(text)
	return err == nil && len(token) == tokenBytes
}

func isLease(entry string) bool { return strings.HasPrefix(entry, leasePrefix) }

// encode leaves a value plain, unless it could be taken for something else.
func encode(value []byte) string {
	entry := string(value)
	if entry == absent || strings.HasPrefix(entry, reserved) {
		return escapePrefix + entry
	}
	return entry
}

// decode takes an entry that is no lease.
func decode(entry string) ([]byte, error) {
	if entry == absent {
		return nil, ErrAbsent
	}
	return []byte(strings.TrimPrefix(entry, escapePrefix)), nil
}
