package schedule

import (
	"hash/maphash"
	"slices"
)

// Block stands for a prompt up to some point.
type Block struct {
	Hash uint64
	// Tokens counts from the start of the prompt.
	Tokens int32
}

// Layout says how prompts are cut into blocks, and what a replica's cache is believed to hold.
type Layout struct {
	BlockBytes, MaxBlocks int
	// CacheBlocks, if set, is Kthena's rule: a replica holds so many blocks, and has a prompt once it has answered it.
	// Otherwise it holds cacheTokens, from the moment it is chosen, and blocks grow after the first few.
	CacheBlocks int
}

// BytesPerToken estimates a prompt's tokens, which saves a tokenizer.
const BytesPerToken = 4

const (
	cacheTokens = 400_000
	smallBlocks = 32
	growth      = 8
	// maxHolders is how many replicas are remembered for one block, the latest first. It bounds a decision's time.
	maxHolders = 16
	// generation is how many blocks are remembered at least, and half of how many at most.
	generation = 1 << 18
)

var seed = maphash.MakeSeed()

// Cut hashes a prompt in a chain, so that equal blocks have equal beginnings.
func (l Layout) Cut(model string, prompt []byte) []Block {
	blocks := make([]Block, 0, min(len(prompt)/max(l.BlockBytes, 1)+1, l.MaxBlocks))
	hash, size := maphash.String(seed, model), l.BlockBytes
	for end := 0; end < len(prompt) && len(blocks) < l.MaxBlocks; {
		if len(blocks) == smallBlocks && l.CacheBlocks == 0 {
			size *= growth
		}
		part := prompt[end:min(end+size, len(prompt))]
		hash, end = maphash.Comparable(seed, [2]uint64{hash, maphash.Bytes(seed, part)}), end+len(part)
		blocks = append(blocks, Block{hash, int32(end / BytesPerToken)})
	}
	return blocks
}

type holder struct {
	replica *Replica
	// used is the replica's cacheClock when it last had the block.
	used int64
}

// prefixIndex says which replicas are believed to hold each block.
type prefixIndex struct {
	layout      Layout
	recent, old map[uint64][]holder
	touched     []*Replica
}

func (x *prefixIndex) holders(hash uint64) []holder {
	if list := x.recent[hash]; list != nil {
		return list
	}
	return x.old[hash]
}

func (x *prefixIndex) holds(h holder) bool {
	if x.layout.CacheBlocks > 0 {
		return h.replica.cacheClock-h.used < int64(x.layout.CacheBlocks)
	}
	return h.replica.cacheClock-h.used < cacheTokens
}

// match sets every replica's cached and matched, until the next match.
func (x *prefixIndex) match(blocks []Block) {
	for _, r := range x.touched {
		r.cached, r.matched = 0, 0
	}
	x.touched = x.touched[:0]
	for i, block := range blocks {
		list := x.holders(block.Hash)
		if list == nil {
			return
		}
		for _, h := range list {
			if !x.holds(h) {
				continue
			} else if h.replica.matched == 0 {
				x.touched = append(x.touched, h.replica)
			}
			h.replica.cached, h.replica.matched = block.Tokens, int32(i+1)
		}
	}
}

func (x *prefixIndex) add(r *Replica, blocks []Block) {
	if x.recent == nil || len(x.recent) >= generation {
		x.recent, x.old = map[uint64][]holder{}, x.recent
	}
	var before int32
	for _, block := range blocks {
		list := x.holders(block.Hash)
		i := slices.IndexFunc(list, func(h holder) bool { return h.replica == r })
		if isNew := i < 0 || !x.holds(list[i]); isNew && x.layout.CacheBlocks > 0 {
			r.cacheClock++
		} else if isNew {
			r.cacheClock += int64(block.Tokens - before)
		}
		if i < 0 && len(list) < maxHolders {
			list = append(list, holder{})
		}
		before = block.Tokens
		if i < 0 {
			i = len(list) - 1
		}
		copy(list[1:], list[:i])
		list[0], x.recent[block.Hash] = holder{r, r.cacheClock}, list
	}
}
