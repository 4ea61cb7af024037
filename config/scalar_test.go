package config_test

import (
	"testing"
	"time"

	"github.com/tailrace-cdc/tailrace/config"
)

func TestEnvironmentVariables(t *testing.T) {
	t.Setenv("SET", "a: [b # ${EMPTY}")
	t.Setenv("EMPTY", "")
	for written, want := range map[string]string{
		"${SET}":                           "a: [b # ${EMPTY}",
		"x${EMPTY}y${EMPTY}":               "xy",
		"${SET:-other}":                    "a: [b # ${EMPTY}",
		"${EMPTY:-other}":                  "other",
		"${TAILRACE_TEST_UNSET:-a:b}:{id}": "a:b:{id}",
		"$${SET} $SET $$":                  "${SET} $SET $$",
	} {
		if got := load(t, sample+"    key: "+written+"\n").Rules[0].Key.Value; got != want {
			t.Errorf("%s became %q, want %q", written, got, want)
		}
	}
	_, err := config.Load(write(t, sample+"    key: ${TAILRACE_TEST_UNSET}\n"))
	wantErrors(t, err, "9:10: TAILRACE_TEST_UNSET is not set")
}

func TestVariablesServeForAnyType(t *testing.T) {
	t.Setenv("TTL", "90s")
	t.Setenv("UNIQUE", "true")
	rule := load(t, sample+"    ttl: ${TTL}\n    assume_unique: ${UNIQUE}\n").Rules[0]
	if rule.TTL.Value != 90*time.Second || !rule.AssumeUnique {
		t.Errorf("rule = %+v", rule)
	}
}

func TestParseDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0": 0, "250ms": 250 * time.Millisecond, "1h30m": 90 * time.Minute, "7d": 168 * time.Hour, "1.5d": 36 * time.Hour, "1d12h": 36 * time.Hour,
	} {
		if got, err := config.ParseDuration(text); got != want || err != nil {
			t.Errorf("%s = %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"", "60", "-1s", "-1d", "1 h", "1day", "1d5", "1w", "999999999d"} {
		if got, err := config.ParseDuration(text); err == nil {
			t.Errorf("%q = %v, want an error", text, got)
		}
	}
}
