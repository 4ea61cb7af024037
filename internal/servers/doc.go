// Package servers starts real MySQL, MariaDB, Redis and OpenSearch servers for the
// tests, the demo and the benchmark. Each runs as a child process on a free loopback
// port, in a temporary folder, and leaves the system's own services alone.
package servers
