package servers

import (
	"fmt"
	"regexp"
	"strings"
)

// Flavor names a release series of MySQL or MariaDB.
type Flavor string

// The flavors that can be started.
const (
	MySQL57 Flavor = "mysql-5.7"
	MySQL80 Flavor = "mysql-8.0"
	MySQL84 Flavor = "mysql-8.4"
	MySQL9  Flavor = "mysql-9"
	MariaDB Flavor = "mariadb"

	// AnyMySQL is whichever flavor is on PATH, else MySQL84.
	AnyMySQL Flavor = ""
)

// AllFlavors lists every flavor but AnyMySQL.
func AllFlavors() []Flavor {
	return []Flavor{MySQL57, MySQL80, MySQL84, MySQL9, MariaDB}
}

var versionPattern = regexp.MustCompile(`Ver (\d+\.\d+\.\d+)`)

// parseBanner reads the output of `mysqld --version`.
func parseBanner(banner string) (flavor Flavor, version string, err error) {
	match := versionPattern.FindStringSubmatch(banner)
	if match == nil {
		return "", "", fmt.Errorf("no version in %q", banner)
	}
	version = match[1]
	if strings.Contains(banner, "MariaDB") {
		return MariaDB, version, nil
	}
	for _, flavor := range AllFlavors() {
		if strings.HasPrefix("mysql-"+version, string(flavor)+".") {
			return flavor, version, nil
		}
	}
	return "", "", fmt.Errorf("unsupported MySQL version %s", version)
}
