package shard

import (
	"cmp"
	"crypto/md5"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"
)

// point is a place on the ring.
type point struct {
	hash  uint32
	shard int
}

// newRing places the shards as libmemcached's weighted ketama does. That computes in
// float32, and leaves the default port out of a server's label.
func newRing(shards []Shard) (ring []point) {
	const pointsPerServer, pointsPerDigest = 160, 4
	total := 0
	for _, s := range shards {
		total += s.Weight
	}
	for i, s := range shards {
		share := float32(s.Weight) / float32(total)
		// Each conversion keeps the compiler from fusing two roundings into one.
		digests := float32(float32(float32(share*pointsPerServer)/pointsPerDigest) * float32(len(shards)))
		label := strings.NewReplacer("[", "", "]", "").Replace(strings.TrimSuffix(s.Address, ":11211"))
		for n := range int(math.Floor(float64(digests))) {
			digest := md5.Sum(fmt.Appendf(nil, "%s-%d", label, n))
			for word := range slices.Chunk(digest[:], 4) {
				ring = append(ring, point{binary.LittleEndian.Uint32(word), i})
			}
		}
	}
	slices.SortStableFunc(ring, func(a, b point) int { return cmp.Compare(a.hash, b.hash) })
	return ring
}

func onRing(ring []point, key []byte) int {
	digest := md5.Sum(key)
	i, _ := slices.BinarySearchFunc(ring, binary.LittleEndian.Uint32(digest[:]), func(p point, hash uint32) int { return cmp.Compare(p.hash, hash) })
	return ring[i%len(ring)].shard
}
