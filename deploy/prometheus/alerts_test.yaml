# promtool test rules alerts_test.yaml
rule_files: [alerts.yaml]
evaluation_interval: 1m

tests:
  - name: a restart, and then an outage
    interval: 1m
    input_series:
      - {series: 'up{job="tailrace"}', values: 1 0 1 1 0x5}
    alert_rule_test:
      - {eval_time: 2m, alertname: TailraceDown, exp_alerts: []}
      - eval_time: 7m
        alertname: TailraceDown
        exp_alerts:
          - exp_labels: {severity: critical, job: tailrace}
            exp_annotations: {summary: "Tailrace does not answer. Start it before the source purges its log."}

  - name: no target at all
    interval: 1m
    input_series:
      - {series: 'up{job="other"}', values: 1x5}
    alert_rule_test:
      - eval_time: 3m
        alertname: TailraceDown
        exp_alerts:
          - exp_labels: {severity: critical, job: tailrace}
            exp_annotations: {summary: "Tailrace does not answer. Start it before the source purges its log."}

  - name: a stopped sink speaks for its rules
    interval: 1m
    input_series:
      - {series: 'tailrace_sink_state{sink="cache",state="stopped"}', values: 1x5}
      - {series: 'tailrace_rule_state{sink="cache",rule="user",state="stopped"}', values: 1x5}
      - {series: 'tailrace_sink_state{sink="archive",state="stopped"}', values: 0x5}
      - {series: 'tailrace_rule_state{sink="archive",rule="old",state="gap"}', values: 1x5}
    alert_rule_test:
      - eval_time: 2m
        alertname: TailraceSinkStopped
        exp_alerts:
          - exp_labels: {severity: critical, sink: cache, state: stopped}
            exp_annotations: {summary: "Sink cache has stopped. tailrace status says why, and what to do."}
      - eval_time: 2m
        alertname: TailraceRuleStopped
        exp_alerts:
          - exp_labels: {severity: critical, sink: archive, rule: old, state: gap}
            exp_annotations: {summary: "Rule old is missing changes. tailrace status says why."}

  - name: one sink flaps, and another blinks
    interval: 1m
    input_series:
      - {series: 'tailrace_sink_state{sink="cache",state="retrying"}', values: 0 1 1 0 1 1 0 1 1 1}
      - {series: 'tailrace_sink_state{sink="search",state="retrying"}', values: 0 0 0 0 0 0 0 1 0 0}
    alert_rule_test:
      - eval_time: 9m
        alertname: TailraceSinkFailing
        exp_alerts:
          - exp_labels: {severity: critical, sink: cache, state: retrying}
            exp_annotations: {summary: "Sink cache keeps failing. tailrace status has the error."}

  - name: lag that lasts, a burst, and a pause
    interval: 1m
    input_series:
      - {series: 'tailrace_lag_seconds{sink="cache"}', values: 0+60x70}
      - {series: 'tailrace_lag_seconds{sink="burst"}', values: 0x7 200 200 200 0x60}
      - {series: 'tailrace_lag_seconds{sink="held"}', values: 0+60x70}
      - {series: 'tailrace_sink_state{sink="held",state="paused"}', values: 1x70}
    alert_rule_test:
      - eval_time: 10m
        alertname: TailraceLagging
        exp_alerts:
          - exp_labels: {severity: warning, sink: cache}
            exp_annotations: {summary: "Sink cache is 10m 0s behind."}
      - {eval_time: 30m, alertname: TailraceLeftPaused, exp_alerts: []}
      - eval_time: 61m
        alertname: TailraceLeftPaused
        exp_alerts:
          - exp_labels: {severity: warning, sink: held, state: paused}
            exp_annotations: {summary: "Sink held has been paused for an hour."}

  - name: a checkpoint that ages, a short retention, and a purge
    interval: 1m
    input_series:
      - {series: 'tailrace_checkpoint_purge_headroom_seconds{sink="cache"}', values: 7800-60x10}
      - {series: 'tailrace_log_retention_seconds{sink="cache"}', values: 86400x10}
      - {series: 'tailrace_checkpoint_purge_headroom_seconds{sink="short"}', values: 3600x10}
      - {series: 'tailrace_log_retention_seconds{sink="short"}', values: 3600x10}
      - {series: 'tailrace_checkpoint_purge_headroom_seconds{sink="lost"}', values: 0x10}
      - {series: 'tailrace_log_retention_seconds{sink="lost"}', values: 86400x10}
      - {series: 'tailrace_checkpoint_purged{sink="lost"}', values: 1x10}
    alert_rule_test:
      - eval_time: 10m
        alertname: TailraceCheckpointNearPurge
        exp_alerts:
          - exp_labels: {severity: critical, sink: cache}
            exp_annotations: {summary: "The log that sink cache needs may be purged in 2h 0m 0s. Keep it for longer, or let the sink catch up."}
      - eval_time: 10m
        alertname: TailraceCheckpointPurged
        exp_alerts:
          - exp_labels: {severity: critical, sink: lost}
            exp_annotations: {summary: "The log that sink lost needs has been purged. Its rules may have to read their tables again."}

  - name: backfills that move, stand and are paused
    interval: 1m
    input_series:
      - {series: 'tailrace_backfill_done_rows{sink="cache",rule="user"}', values: 500x20}
      - {series: 'tailrace_backfill_done_rows{sink="cache",rule="order"}', values: 0+100x20}
      - {series: 'tailrace_sink_state{sink="cache",state="backfilling"}', values: 1x20}
      - {series: 'tailrace_backfill_done_rows{sink="held",rule="other"}', values: 500x20}
      - {series: 'tailrace_sink_state{sink="held",state="backfilling"}', values: 0x20}
    alert_rule_test:
      - eval_time: 20m
        alertname: TailraceBackfillStalled
        exp_alerts:
          - exp_labels: {severity: warning, sink: cache, rule: user}
            exp_annotations: {summary: "The backfill of rule user is not moving."}

  - name: what can wait for the morning
    interval: 1m
    input_series:
      - {series: 'tailrace_rejected_rows{sink="cache",rule="user"}', values: 3x20}
      - {series: 'tailrace_rejected_rows{sink="cache",rule="order"}', values: 0x20}
      - {series: 'tailrace_move_failing{rule="user"}', values: 1x20}
      - {series: 'tailrace_config_in_force', values: 0x20}
    alert_rule_test:
      - {eval_time: 5m, alertname: TailraceRowsRejected, exp_alerts: []}
      - eval_time: 16m
        alertname: TailraceRowsRejected
        exp_alerts:
          - exp_labels: {severity: warning, sink: cache, rule: user}
            exp_annotations: {summary: "Rule user has 3 refused rows. tailrace rejects lists them."}
      - eval_time: 16m
        alertname: TailraceMoveFailing
        exp_alerts:
          - exp_labels: {severity: warning, rule: user}
            exp_annotations: {summary: "The new generation of rule user fails its verification. tailrace status says why."}
      - eval_time: 16m
        alertname: TailraceConfigRefused
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "The config file was refused, so a restart may fail. tailrace status says why."}
