package main

import (
	"context"
	"fmt"
	"time"
)

// loneRate leaves a replicator idle between transactions. It is prime, so that
// they fall evenly across the period of a flush timer.
const loneRate = 23

// latency commits rate transactions a second, and times each from just before
// it is sent to MySQL until the store announces its row.
func latency(rate int) trial {
	return func(ctx context.Context, s *session) (sample, error) {
		seen := make(map[string]time.Time)
		stop, err := s.cache().watch(ctx, func(key string) {
			if _, again := seen[key]; !again {
				seen[key] = time.Now()
			}
		})
		if err != nil {
			return nil, err
		}
		sent, achieved, err := s.insertAtRate(ctx, rate)
		stop()
		if err != nil {
			return nil, err
		}

		var delays []float64
		for key, sentAt := range sent {
			seenAt, ok := seen[key]
			if !ok {
				return nil, fmt.Errorf("the store never announced %s", key)
			}
			delays = append(delays, 1000*seenAt.Sub(sentAt).Seconds())
		}
		return sample{p50: quantile(delays, 0.5), p99: quantile(delays, 0.99), transactionRate: achieved}, nil
	}
}

// insertAtRate returns, once all have arrived, when each row was sent and the
// rate that was really reached.
func (s *session) insertAtRate(ctx context.Context, rate int) (sent map[string]time.Time, achieved float64, err error) {
	interval := time.Second / time.Duration(rate)
	count := max(1, int(s.duration/interval))
	sent = make(map[string]time.Time, count)
	start := time.Now()
	for i := range count {
		if err := sleep(ctx, time.Until(start.Add(time.Duration(i+1)*interval))); err != nil {
			return nil, 0, err
		}
		now := time.Now()
		key, err := s.insert(ctx)
		if err != nil {
			return nil, 0, err
		}
		sent[key] = now
	}
	achieved = float64(count) / time.Since(start).Seconds()
	return sent, achieved, s.roundTrip(ctx)
}
