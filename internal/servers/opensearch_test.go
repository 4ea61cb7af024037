package servers_test

import (
	"net/http"
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/servers"
	"github.com/tailrace-cdc/tailrace/internal/servers/servertest"
)

func TestOpenSearchTakesSettings(t *testing.T) {
	server := servertest.OpenSearch(t, servers.OpenSearchOptions{Settings: []string{"node.name=chosen"}})
	var node struct{ Name string }
	if err := server.Do(t.Context(), http.MethodGet, "/", nil, &node); err != nil || node.Name != "chosen" {
		t.Fatalf("the node is %q (%v)", node.Name, err)
	}
	server.Kill()
	if server.Do(t.Context(), http.MethodGet, "/", nil, nil) == nil {
		t.Fatal("it answers after Kill")
	}
}
