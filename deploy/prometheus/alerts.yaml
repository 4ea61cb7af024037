# Load this with rule_files, and scrape Tailrace as the job "tailrace".
groups:
  - name: tailrace
    rules:
      - alert: TailraceDown
        expr: up{job="tailrace"} == 0 or absent(up{job="tailrace"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Tailrace does not answer. Start it before the source purges its log.

      - alert: TailraceSinkStopped
        expr: tailrace_sink_state{state="stopped"} == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Sink {{ $labels.sink }} has stopped. tailrace status says why, and what to do.

      - alert: TailraceSinkFailing
        # A lane that fails again and again is not retrying at every scrape.
        expr: avg_over_time(tailrace_sink_state{state="retrying"}[5m]) > 0.5
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Sink {{ $labels.sink }} keeps failing. tailrace status has the error.

      - alert: TailraceRuleStopped
        expr: tailrace_rule_state{state=~"stopped|gap"} == 1 unless ignoring (rule, state) tailrace_sink_state{state="stopped"} == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Rule {{ $labels.rule }} is missing changes. tailrace status says why.

      - alert: TailraceLagging
        expr: tailrace_lag_seconds > 60 unless ignoring (state) tailrace_sink_state{state="paused"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Sink {{ $labels.sink }} is {{ $value | humanizeDuration }} behind.

      - alert: TailraceLeftPaused
        expr: tailrace_sink_state{state="paused"} == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Sink {{ $labels.sink }} has been paused for an hour.

      - alert: TailraceCheckpointNearPurge
        # A lane that keeps up has all of the retention left, however short that is.
        expr: |
          tailrace_checkpoint_purge_headroom_seconds < 6 * 3600
            and tailrace_checkpoint_purge_headroom_seconds < tailrace_log_retention_seconds / 2
            unless tailrace_checkpoint_purged == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The log that sink {{ $labels.sink }} needs may be purged in {{ $value | humanizeDuration }}. Keep it for longer, or let the sink catch up.

      - alert: TailraceCheckpointPurged
        expr: tailrace_checkpoint_purged == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The log that sink {{ $labels.sink }} needs has been purged. Its rules may have to read their tables again.

      - alert: TailraceRowsRejected
        expr: tailrace_rejected_rows > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Rule {{ $labels.rule }} has {{ $value }} refused rows. tailrace rejects lists them.

      - alert: TailraceBackfillStalled
        expr: changes(tailrace_backfill_done_rows[15m]) == 0 and ignoring (rule, state) tailrace_sink_state{state="backfilling"} == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The backfill of rule {{ $labels.rule }} is not moving.

      - alert: TailraceMoveFailing
        expr: tailrace_move_failing == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The new generation of rule {{ $labels.rule }} fails its verification. tailrace status says why.

      - alert: TailraceConfigRefused
        expr: tailrace_config_in_force == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The config file was refused, so a restart may fail. tailrace status says why.
