package client

import (
	"context"
	"errors"
)

// Version returns the token under the key of a version rule. If there is none it puts a new one
// there, so that a lost token never brings back old entries. Call it before reading the database.
func (c *Cache) Version(ctx context.Context, key string) (string, error) {
	token, err := c.store.get(ctx, key)
	if errors.Is(err, ErrMiss) {
		fresh := newToken()
		if token, err = c.claim(ctx, key, fresh, c.options.TTL); token == "" {
			token = fresh // evicted already, so nobody will come upon it again
		}
	}
	switch {
	case err != nil:
		return "", err
	case !isToken(token):
		return "", errors.New("the key holds something other than a version; name the key of a rule with as: version")
	}
	return token, nil
}

// FetchVersioned is Fetch of key, a colon and the token under versionKey. So one change retires
// any number of entries, such as all pages of a list. They are left to expire.
func (c *Cache) FetchVersioned(ctx context.Context, versionKey, key string, load Loader) ([]byte, error) {
	token, err := c.Version(ctx, versionKey)
	if err != nil {
		return nil, err
	}
	return c.Fetch(ctx, key+":"+token, load)
}
