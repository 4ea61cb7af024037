package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
)

// checkBatch is how many entries are fetched at once.
const checkBatch = 1000

// check fails unless the store holds exactly the expected entries.
func check(ctx context.Context, s keyedStore, expected entrySource) error {
	var keys, values []string
	total := 0
	compare := func() error {
		if len(keys) == 0 {
			return nil
		}
		found, err := s.get(ctx, keys)
		if err != nil {
			return err
		}
		for i, key := range keys {
			if !sameJSON(found[i], values[i]) {
				return fmt.Errorf("wrong result: %s holds %q, want %q", key, found[i], values[i])
			}
		}
		total += len(keys)
		keys, values = keys[:0], values[:0]
		return nil
	}
	err := expected(func(key, value string) error {
		keys, values = append(keys, key), append(values, value)
		if len(keys) < checkBatch {
			return nil
		}
		return compare()
	})
	if err != nil {
		return err
	}
	if err := compare(); err != nil {
		return err
	}
	if total == 0 {
		return errors.New("the table has no rows to check")
	}
	count, err := s.count(ctx)
	if err == nil && count != total {
		return fmt.Errorf("wrong result: %d entries, want %d", count, total)
	}
	return err
}

// sameJSON ignores spacing, escapes and the order of fields, but no digit.
func sameJSON(a, b string) bool {
	if a == b {
		return true
	}
	first, errFirst := decodeJSON(a)
	second, errSecond := decodeJSON(b)
	return errFirst == nil && errSecond == nil && reflect.DeepEqual(first, second)
}

func decodeJSON(document string) (value any, err error) {
	decoder := json.NewDecoder(strings.NewReader(document))
	decoder.UseNumber()
	if err = decoder.Decode(&value); err == nil && decoder.More() {
		err = errors.New("text after the document")
	}
	return value, err
}
