// Package e2e tests the tailrace program from outside, against real servers.
package e2e

import (
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
