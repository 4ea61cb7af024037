package servers

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/redis/go-redis/v9"
)

const clusterSlots = 16384

// RedisCluster is a running Redis Cluster of three masters.
type RedisCluster struct {
	// Nodes has the masters first, then any replicas in the order that they were added.
	Nodes  []*Redis
	Client *redis.ClusterClient
	opts   RedisOptions
}

// StartRedisCluster returns once every node knows all slots. It needs Redis 7 or later.
func StartRedisCluster(ctx context.Context, opts RedisOptions) (_ *RedisCluster, err error) {
	const masters = 3
	c := &RedisCluster{opts: opts}
	defer func() {
		if err != nil {
			c.Close()
		}
	}()
	for i := range masters {
		node, err := c.addNode(ctx, func(node *Redis) error {
			return errors.Join(node.client.Do(ctx, "cluster", "set-config-epoch", i+1).Err(),
				node.client.Do(ctx, "cluster", "addslotsrange", i*clusterSlots/masters, (i+1)*clusterSlots/masters-1).Err())
		})
		if err != nil {
			return nil, err
		}
		if i == 0 {
			c.Client = redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{node.Addr}})
		}
	}
	return c, c.awaitAll(ctx, "cluster_state:ok", "cluster", "info")
}

func (c *RedisCluster) addNode(ctx context.Context, prepare func(*Redis) error) (*Redis, error) {
	bus, err := freeAddrPort()
	if err != nil {
		return nil, err
	}
	opts := c.opts
	opts.Args = append([]string{
		"--cluster-enabled", "yes", "--cluster-port", fmt.Sprint(bus.Port()), "--repl-diskless-sync-delay", "0", "--cluster-allow-replica-migration", "no",
	}, opts.Args...)
	node, err := StartRedis(ctx, opts)
	if err != nil {
		return nil, err
	}
	err = prepare(node)
	for _, other := range c.Nodes {
		host, port, _ := net.SplitHostPort(node.Addr)
		err = errors.Join(err, other.client.Do(ctx, "cluster", "meet", host, port, bus.Port()).Err())
	}
	c.Nodes = append(c.Nodes, node)
	return node, err
}

// awaitAll waits until each node's answer to a command has some text.
func (c *RedisCluster) awaitAll(ctx context.Context, text string, command ...any) (err error) {
	for _, node := range c.Nodes {
		err = errors.Join(err, node.AwaitAnswer(ctx, text, command...))
	}
	return err
}

// AwaitAnswer waits until the server's answer to a command has some text.
func (r *Redis) AwaitAnswer(ctx context.Context, text string, command ...any) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return Poll(ctx, func() error {
		if answer, err := r.client.Do(ctx, command...).Result(); !strings.Contains(fmt.Sprint(answer), text) {
			return errors.Join(fmt.Errorf("%s answers %v with %v, which lacks %q", r.Addr, command, answer, text), err)
		}
		return nil
	})
}

func (r *Redis) nodeID(ctx context.Context) string {
	id, _ := r.client.Do(ctx, "cluster", "myid").Text() // the command that uses it fails
	return id
}

// AddReplica returns a new replica of a master, once it has that one's data.
func (c *RedisCluster) AddReplica(ctx context.Context, master *Redis) (*Redis, error) {
	node, err := c.addNode(ctx, func(*Redis) error { return nil })
	if err == nil {
		err = node.AwaitAnswer(ctx, "OK", "cluster", "replicate", master.nodeID(ctx))
	}
	if err != nil {
		return nil, err
	}
	return node, errors.Join(node.AwaitAnswer(ctx, "master_link_status:up", "info", "replication"), node.AwaitAnswer(ctx, "cluster_state:ok", "cluster", "info"))
}

// MoveSlot migrates a slot one key at a time, as redis-cli does. It calls halfway, unless
// that is nil, when some of the keys have moved.
func (c *RedisCluster) MoveSlot(ctx context.Context, slot int, from, to *Redis, halfway func()) error {
	host, port, _ := net.SplitHostPort(to.Addr)
	err := errors.Join(to.client.Do(ctx, "cluster", "setslot", slot, "importing", from.nodeID(ctx)).Err(),
		from.client.Do(ctx, "cluster", "setslot", slot, "migrating", to.nodeID(ctx)).Err())
	for left := from.client.ClusterCountKeysInSlot(ctx, slot).Val() / 2; err == nil; left-- {
		if left == 0 && halfway != nil {
			halfway()
		}
		keys := from.client.ClusterGetKeysInSlot(ctx, slot, 1).Val()
		if len(keys) == 0 {
			break
		}
		err = from.client.Migrate(ctx, host, port, keys[0], 0, patience).Err()
	}
	for _, node := range []*Redis{to, from} {
		err = errors.Join(err, node.client.Do(ctx, "cluster", "setslot", slot, "node", to.nodeID(ctx)).Err())
	}
	return err
}

// Addrs returns the nodes' addresses as a list in YAML.
func (c *RedisCluster) Addrs() string {
	addrs := make([]string, len(c.Nodes))
	for i, node := range c.Nodes {
		addrs[i] = `"` + node.Addr + `"`
	}
	return "[" + strings.Join(addrs, ", ") + "]"
}

// Close ends all nodes.
func (c *RedisCluster) Close() {
	if c.Client != nil {
		c.Client.Close()
	}
	for _, node := range c.Nodes {
		node.Close()
	}
}
