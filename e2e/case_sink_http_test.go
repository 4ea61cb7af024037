package e2e

import (
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

func init() {
	caseSinks["http"] = func(p *casePlay) caseSink {
		service := newKeyValueService(p.t)
		return httpCaseSink{service, p.reach("sinks", service.Listener.Addr().String())}
	}
}

// httpCases are those that the sink runs in, unless a case names it. Many others call for a sweep.
var httpCases = []string{"key-changes", "value-text"}

func (p *casePlay) suitsHTTP() bool {
	return p.script.says("sinks") || slices.Contains(httpCases, p.script.name())
}

type httpCaseSink struct {
	*keyValueService
	addr string
}

func (s httpCaseSink) section() map[string]any {
	return map[string]any{"type": "http", "url": "http://" + s.addr}
}

func (httpCaseSink) adapt(rule map[string]any) { rule["as"] = "string" }

func (s httpCaseSink) entries() (map[string]string, error) { return s.held(), nil }

func (httpCaseSink) text(row string) string { return row }

// keyValueService takes PUTs and DELETEs. It refuses a PUT of the word "poison", and a DELETE of an entry with "sticky".
type keyValueService struct {
	*httptest.Server
	mu     sync.Mutex
	values map[string]string
}

func newKeyValueService(t testing.TB) *keyValueService {
	s := &keyValueService{values: map[string]string{}}
	s.Server = httptest.NewServer(s)
	t.Cleanup(s.Close)
	return s
}

func (s *keyValueService) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	s.mu.Lock()
	defer s.mu.Unlock()
	key := r.URL.Path[1:]
	switch old, held := s.values[key]; {
	case err != nil:
		w.WriteHeader(http.StatusInternalServerError)
	case r.Method == http.MethodPut && !strings.Contains(string(body), "poison"):
		s.values[key] = string(body)
	case r.Method != http.MethodDelete || strings.Contains(old, "sticky"):
		w.WriteHeader(http.StatusUnprocessableEntity)
	case held:
		delete(s.values, key)
	default:
		w.WriteHeader(http.StatusNotFound)
	}
}

func (s *keyValueService) held() map[string]string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.values)
}
