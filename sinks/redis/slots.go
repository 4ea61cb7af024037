package redis

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"net"
	"strconv"
	"strings"
	"sync"

	goredis "github.com/redis/go-redis/v9"
)

const slotCount = 16384

// slotOf is Redis Cluster's placing of keys, which the client library keeps to itself.
func slotOf(key string) int {
	if _, rest, opens := strings.Cut(key, "{"); opens {
		if tag, _, closes := strings.Cut(rest, "}"); closes && tag != "" {
			key = tag
		}
	}
	var crc uint16
	for i := range len(key) {
		crc = crc<<8 ^ xmodem[byte(crc>>8)^key[i]]
	}
	return int(crc % slotCount)
}

var xmodem = func() (table [256]uint16) {
	const polynomial = 0x1021
	for i := range table {
		table[i] = uint16(i) << 8
		for range 8 {
			table[i] = table[i]<<1 ^ table[i]>>15*polynomial
		}
	}
	return table
}()

// tags has a hash tag for each slot: the lowest number that is in it.
var tags = sync.OnceValue(func() *[slotCount]string {
	var found [slotCount]string
	for n, left := 0, slotCount; left > 0; n++ {
		if tag := strconv.Itoa(n); found[slotOf(tag)] == "" {
			found[slotOf(tag)], left = tag, left-1
		}
	}
	return &found
})

// layout has the address of each slot's master.
type layout struct {
	owners [slotCount]string
	// id changes when slots move, but not when a replica takes its master's place.
	id string
}

func readLayout(ctx context.Context, client *goredis.ClusterClient) (*layout, error) {
	// A node that does not know its own address leaves it out, so it matters which one answers.
	var ranges []goredis.ClusterSlot
	var asked string
	var first sync.Once
	err := client.ForEachMaster(ctx, func(ctx context.Context, node *goredis.Client) error {
		answer, err := node.ClusterSlots(ctx).Result() //nolint:staticcheck // Redis 6 has no CLUSTER SHARDS
		if err == nil {
			first.Do(func() { ranges, asked = answer, node.Options().Addr })
		}
		return err
	})
	if ranges == nil {
		return nil, errors.Join(err, errNoSlots)
	}
	l := &layout{}
	for _, r := range ranges {
		for slot := r.Start; slot <= r.End; slot++ {
			l.owners[slot] = seenFrom(asked, r.Nodes[0].Addr)
		}
	}
	hash, firstSlots := fnv.New32a(), map[string]int{}
	for slot, owner := range l.owners {
		if owner == "" {
			return nil, errNoSlots
		}
		if _, known := firstSlots[owner]; !known {
			firstSlots[owner] = slot
		}
		if slot == 0 || owner != l.owners[slot-1] {
			fmt.Fprintln(hash, slot, firstSlots[owner])
		}
	}
	l.id = strconv.FormatUint(uint64(hash.Sum32()), 36)
	return l, nil
}

var errNoSlots = errors.New("some of the Cluster's slots have no master that answers; see redis-cli --cluster check")

// seenFrom completes an address that a node gave, in which no host stands for its own.
func seenFrom(node, addr string) string {
	colon := strings.LastIndexByte(addr, ':')
	host := strings.Trim(addr[:max(colon, 0)], "[]")
	if host == "" {
		host, _, _ = net.SplitHostPort(node)
	}
	return net.JoinHostPort(host, addr[colon+1:])
}
