package mysql

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/tailrace-cdc/tailrace/canal/mysql/binlog"
	"github.com/tailrace-cdc/tailrace/canal/source"
)

// Headroom implements source.Expiring. It has a connection of its own, since it matters most to
// a lane that has no session.
func (s *Source) Headroom(ctx context.Context, resume json.RawMessage) (*source.Headroom, error) {
	var point resumePoint
	if err := json.Unmarshal(resume, &point); err != nil {
		return nil, err
	}
	srv, err := s.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer srv.Close()
	at := point.Position
	files, err := srv.logFiles(ctx)
	if err != nil || len(files) == 0 || at.Server != srv.ID || at.File == "" {
		return nil, err
	}
	const aDay = 24 * 60 * 60
	h := &source.Headroom{RetentionSeconds: float64(number(srv.Settings["binlog_expire_logs_seconds"]))}
	if h.RetentionSeconds == 0 {
		h.RetentionSeconds = float64(aDay * number(srv.Settings["expire_logs_days"]))
	}
	if !srv.MariaDB && srv.Settings["binlog_expire_logs_auto_purge"] == "OFF" {
		h.RetentionSeconds = 0
	}
	i := slices.IndexFunc(files, func(f logFile) bool { return f.name == at.File })
	if h.Purged, h.OlderFiles = i < 0, max(0, i); h.Purged || i == len(files)-1 {
		return h, nil
	}
	// A file's age counts from its last write, which is when the next one began.
	format, err := srv.eventAt(ctx, files[i+1].name, binlog.FirstOffset)
	h.Finished = time.Unix(int64(format.Time), 0)
	return h, err
}
