package servers

import (
	"context"
	"crypto/rand"
)

// Watch calls changed, on another goroutine, with each key as it is written or
// deleted. Once stop returns, changed has had every key written before stop
// was called, and is not called again.
func (r *Redis) Watch(ctx context.Context, changed func(key string)) (stop func(), err error) {
	if err := r.client.ConfigSet(ctx, "notify-keyspace-events", "EA").Err(); err != nil {
		return nil, err
	}
	const events = "__keyevent@0__:"
	subscription := r.client.PSubscribe(ctx, events+"*")
	if _, err := subscription.Receive(ctx); err != nil {
		subscription.Close()
		return nil, err
	}
	// Messages arrive in order, so one of our own marks the end.
	lastMessage := rand.Text()
	done := make(chan struct{})
	go func() {
		defer close(done)
		for {
			message, err := subscription.ReceiveMessage(ctx)
			if err != nil || message.Payload == lastMessage {
				return
			}
			changed(message.Payload)
		}
	}()
	return func() {
		if r.client.Publish(ctx, events, lastMessage).Err() == nil {
			<-done
		}
		subscription.Close()
		<-done
	}, nil
}
