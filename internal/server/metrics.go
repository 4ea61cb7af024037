package server

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/tailrace-cdc/tailrace/canal"
	"github.com/tailrace-cdc/tailrace/canal/lane"
)

const (
	measureLimit = 5 * time.Second
	// maxScrapes bounds the work that anybody who can reach the port can cause.
	maxScrapes = 4
)

var (
	laneStates = []lane.State{lane.Starting, lane.Streaming, lane.Backfilling, lane.Retrying, lane.Paused, lane.Stopped}
	ruleStates = append([]lane.State{lane.Gap}, laneStates...)
	moveStates = []canal.MoveState{canal.Building, canal.Verifying, canal.Verified, canal.Switched}
)

// metrics works them out at each scrape, so they cost nothing in between, and a rule that has
// left the file leaves no series. Anybody may read them: a label is only ever a name from
// the config, a cache server's address or a state.
func metrics(service Service) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{service}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes, ErrorHandling: promhttp.ContinueOnError})
}

type collector struct{ service Service }

// Describe says nothing, since the series come and go with the config.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), measureLimit)
	defer cancel()
	status, all := c.service.Measure(ctx), series{out: out}
	all.gauge("config_in_force", "Whether the config file is the one in force.", one(status.ConfigError == ""))
	for i := range status.Sinks {
		s := &status.Sinks[i]
		sink := all.with("sink", s.Name)
		collectLane(sink, s)
		collectCaches(sink, s)
		for j := range s.Rules {
			collectRule(sink.with("rule", s.Rules[j].Name), &s.Rules[j])
		}
	}
	for _, move := range status.Moves {
		rule := all.with("rule", move.Rule)
		oneOf(rule, "move_state", "How far the rule's newest generation has got.", moveStates, move.State)
		rule.gauge("move_failing", "Whether the rule's newest generation failed its last verification.", one(move.Error != ""))
	}
}

func collectLane(sink series, s *lane.Status) {
	oneOf(sink, "sink_state", "What the sink's lane is doing.", laneStates, s.State)
	sink.gauge("lag_seconds", "Age of the oldest change that the sink lacks.", s.LagSeconds)
	sink.counter("rows_total", "Rows from the log and from backfills that the lane has dealt with.", s.Rows)
	if s.SecondsToPurge != nil {
		sink.gauge("checkpoint_purge_headroom_seconds", "Time until the source may purge the log at the checkpoint.", *s.SecondsToPurge)
	}
	if h := s.Headroom; h != nil {
		sink.gauge("checkpoint_purged", "Whether the source has purged the log at the checkpoint.", one(h.Purged))
		sink.gauge("checkpoint_older_log_files", "Log files that the source must purge before the checkpoint's own.", float64(h.OlderFiles))
		if h.RetentionSeconds > 0 {
			sink.gauge("log_retention_seconds", "How long the source keeps its log.", h.RetentionSeconds)
		}
	}
	for _, each := range s.Shards {
		shard := sink.with("shard", each.Name)
		if shard.counter("shard_writes_total", "Entries that the shard has been sent.", each.Writes); each.Entries != nil {
			shard.gauge("shard_entries", "The shard's own estimate of its rows, keys or documents.", float64(*each.Entries))
		}
	}
}

func collectRule(rule series, r *lane.RuleStatus) {
	oneOf(rule, "rule_state", "What the rule is doing.", ruleStates, r.State)
	rule.counter("rule_writes_total", "Entries and events that the rule has sent.", r.Writes)
	rule.gauge("rejected_rows", "Rows that are parked because they were refused.", float64(r.Rejects))
	if b := r.Backfill; b != nil {
		rule.gauge("backfill_done_rows", "Rows that the current copy or sweep has passed.", float64(b.Rows))
		if b.EstimatedRows > 0 {
			rule.gauge("backfill_estimated_rows", "Rows that the current copy has in all.", float64(b.EstimatedRows))
		}
		if b.SecondsLeft > 0 {
			rule.gauge("backfill_remaining_seconds", "Time that the current copy needs at its present rate.", b.SecondsLeft)
		}
	}
}

func collectCaches(sink series, s *lane.Status) {
	// Shards may be databases of one server.
	seen := map[string]bool{}
	for _, h := range s.Health {
		if seen[h.Server] {
			continue
		}
		seen[h.Server] = true
		server := sink.with("server", h.Server)
		if server.gauge("cache_up", "Whether the cache server answers.", one(h.Error == "")); h.Error != "" {
			continue
		}
		server.counter("cache_hits_total", "Reads that found their key.", h.Hits)
		server.counter("cache_misses_total", "Reads that did not find their key.", h.Misses)
		server.counter("cache_evictions_total", "Keys that the server dropped to make room.", h.Evictions)
		server.gauge("cache_connections", "Clients of the server.", float64(h.Connections))
		server.gauge("cache_latency_seconds", "Round trip of a command that does nothing.", h.LatencySeconds)
		if server.gauge("cache_memory_bytes", "Memory that the server uses.", float64(h.MemoryBytes)); h.MemoryLimit > 0 {
			server.gauge("cache_memory_limit_bytes", "Memory that the server may use.", float64(h.MemoryLimit))
		}
		if h.SlowCommands != nil {
			server.counter("cache_slow_commands_total", "Commands that the server logged as slow.", *h.SlowCommands)
		}
	}
}

// series sends metrics that have some labels.
type series struct {
	out           chan<- prometheus.Metric
	names, values []string
}

func (s series) with(name, value string) series {
	return series{s.out, append(slices.Clip(s.names), name), append(slices.Clip(s.values), value)}
}

func (s series) send(kind prometheus.ValueType, name, help string, value float64) {
	desc := prometheus.NewDesc("tailrace_"+name, help, s.names, nil)
	metric, err := prometheus.NewConstMetric(desc, kind, value, s.values...)
	if err != nil {
		metric = prometheus.NewInvalidMetric(desc, err)
	}
	s.out <- metric
}

func (s series) gauge(name, help string, value float64) {
	s.send(prometheus.GaugeValue, name, help, value)
}

func (s series) counter(name, help string, value int64) {
	s.send(prometheus.CounterValue, name, help, float64(value))
}

// oneOf sends a series for each state, of which the current one is 1.
func oneOf[S ~string](s series, name, help string, states []S, current S) {
	for _, state := range states {
		s.with("state", string(state)).gauge(name, help, one(state == current))
	}
}

func one(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
