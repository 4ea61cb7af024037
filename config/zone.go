package config

import (
	"strings"
	"time"
)

// ParseZone returns nil for a name that does not say when the clocks change.
func ParseZone(name string) *time.Location {
	if offset, err := time.Parse("-07:00", name); err == nil {
		_, seconds := offset.Zone()
		if seconds == 0 {
			return time.UTC
		}
		return time.FixedZone(name, seconds)
	}
	if name != "UTC" && !strings.Contains(name, "/") {
		return nil
	}
	zone, _ := time.LoadLocation(name)
	return zone
}

// Zone returns the time zone that t names.
func (t Text) Zone() (*time.Location, error) {
	if zone := ParseZone(t.Value); zone != nil {
		return zone, nil
	}
	return nil, t.Errorf(`unknown time zone %q; write a name such as Europe/Paris, or an offset such as "+08:00"`, t.Value)
}
