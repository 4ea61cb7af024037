package redisstream

import (
	"context"
	"fmt"
	"strings"

	goredis "github.com/redis/go-redis/v9"

	"github.com/tailrace-cdc/tailrace/canal/source"
	"github.com/tailrace-cdc/tailrace/config"
	"github.com/tailrace-cdc/tailrace/internal/redisconn"
)

// Check implements source.Source.
func (s *Source) Check(ctx context.Context, filter source.Filter) (findings []config.Finding) {
	client := s.server.Connect()
	defer client.Close()
	servers := map[string]bool{}
	for _, f := range s.feeds {
		if !filter.Wants(f.name) {
			findings = append(findings, config.Finding{Level: config.Warning, Text: fmt.Sprintf("no rule reads %s, so the stream %s only grows", f.name, f.stream)})
			continue
		}
		server, err := redisconn.ServerOf(ctx, client, f.stream)
		var found []config.Finding
		if err == nil {
			found, err = checkStream(ctx, server, f.stream)
		}
		if err == nil && !servers[server.Options().Addr] {
			var settings []config.Finding
			settings, err = checkSettings(ctx, server)
			servers[server.Options().Addr], found = true, append(found, settings...)
		}
		if err != nil {
			return append(findings, s.problem(err))
		}
		findings = append(findings, found...)
	}
	return findings
}

func (s *Source) problem(err error) config.Finding {
	finding := config.Finding{Level: config.Problem, Text: s.explain(err).Error()}
	if goredis.IsPermissionError(err) {
		finding.Fix = "ACL SETUSER " + s.server.User()
		for _, f := range s.feeds {
			finding.Fix += " ~" + redisconn.Pattern(f.stream)
		}
		finding.Fix += " +xinfo +xrange +xread +xtrim +xpending +pttl +multi +exec +discard +info +select +config|get +cluster|slots +asking"
	}
	return finding
}

func checkStream(ctx context.Context, server *goredis.Client, stream string) ([]config.Finding, error) {
	p, err := readPage(ctx, server, position{Stream: stream}, 0)
	if err == nil {
		err = redisconn.Rehearse(ctx, server, [][]any{{"xread", "streams", stream, "0"}, {"xtrim", stream, "minid", "0"}, {"xpending", stream, "g"}})
	}
	if err != nil {
		return nil, err
	}
	findings := []config.Finding{{Level: config.Fine, Text: fmt.Sprintf("the stream %s holds %d entries", stream, p.info.Length)}}
	ttl, err := server.PTTL(ctx, stream).Result()
	if ttl > 0 {
		findings = append(findings, config.Finding{Level: config.Warning, Text: "it has a TTL, and would be lost when that ends", Fix: "PERSIST " + stream})
	}
	if p.info.Groups > 0 {
		findings = append(findings, config.Finding{Level: config.Note, Text: "it has consumer groups, and is trimmed only as far as they have acknowledged"})
	}
	return findings, err
}

func checkSettings(ctx context.Context, server *goredis.Client) (findings []config.Finding, err error) {
	info, err := server.Info(ctx).Result()
	if err != nil {
		return nil, err
	}
	warn := func(text, fix string) {
		findings = append(findings, config.Finding{Level: config.Warning, Text: text, Fix: "CONFIG SET " + fix + ", and the same in redis.conf"})
	}
	if redisconn.MayEvict(info) {
		warn("with the eviction policy "+redisconn.InfoField(info, "maxmemory_policy")+", a full Redis would evict a stream and lose its entries", "maxmemory-policy noeviction")
	}
	// Managed servers forbid CONFIG, and then there is no telling.
	switch syncs := strings.ToLower(server.ConfigGet(ctx, "appendfsync").Val()["appendfsync"]); {
	case redisconn.InfoField(info, "aof_enabled") != "1":
		warn("its persistence has appendonly off, so a restart would lose the entries since the last snapshot, if there is one", "appendonly yes")
	case syncs == "no":
		warn("with appendfsync no, a loss of power would lose some 30 s of entries", "appendfsync everysec")
	case syncs == "everysec":
		findings = append(findings, config.Finding{Level: config.Note, Text: "with appendfsync everysec, a loss of power can lose the last second's entries"})
	}
	return findings, nil
}
