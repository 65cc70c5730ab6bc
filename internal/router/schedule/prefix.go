package schedule

import (
	"slices"
	"sort"

	"github.com/cespare/xxhash/v2"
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
	// Otherwise it has a prompt from the moment it is chosen, and blocks grow after the first few.
	CacheBlocks int
}

// BytesPerToken estimates a prompt's tokens, which saves a tokenizer.
const BytesPerToken = 4

const (
	smallBlocks = 32
	growth      = 8
	// maxHolders is how many replicas are remembered for one block, the latest first. It bounds a decision's time.
	maxHolders = 16
	// generation is how many blocks are remembered at least, and half of how many at most.
	generation = 1 << 18
)

const (
	// An epoch lasts for so many requests for each replica.
	epochRequests = 32
	// A block is popular if it is in a third as many recent requests as a replica gets, and in at least minPopular.
	popularShare = 3
	minPopular   = 12
	// A fork counts as wholeFork if it has a whole new block, and else as one, since it may be only the next
	// short turn of a conversation. A common opening has commonForks.
	wholeFork   = 3
	commonForks = 9
	// keptFactor is how many times the size of its cache a replica is sent before a prompt stops being drawn to it.
	// To give up on a copy that is still there costs more than to count on one that is gone.
	keptFactor = 2
)

// mix hashes two hashes into one, with the last step of SplitMix64.
func mix(a, b uint64) uint64 {
	x := a*0x9e3779b97f4a7c15 + b
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// Cut hashes a prompt in a chain, so that equal blocks have equal beginnings. Every process gets the same hashes.
func (l Layout) Cut(model string, prompt []byte) []Block {
	blocks := make([]Block, 0, min(len(prompt)/max(l.BlockBytes, 1)+1, l.MaxBlocks))
	hash := xxhash.Sum64String(model)
	size := l.BlockBytes
	for end := 0; end < len(prompt) && len(blocks) < l.MaxBlocks; {
		if len(blocks) == smallBlocks && l.CacheBlocks == 0 {
			size *= growth
		}
		part := prompt[end:min(end+size, len(prompt))]
		hash = mix(hash, xxhash.Sum64(part))
		end += len(part)
		blocks = append(blocks, Block{hash, int32(end / BytesPerToken)})
	}
	return blocks
}

type holder struct {
	replica *Replica
	// used is the replica's cacheClock when it last had the block.
	used int64
}

// entry is what is known of a block.
type entry struct {
	holders []holder
	// requests counts the recent ones that had it.
	requests tally
	// forks weighs the requests that went on from it in a new way, or ended with it.
	forks     uint8
	branching branching
}

// tally is a count that halves with each epoch.
type tally struct{ count, epoch uint32 }

func (t tally) at(epoch uint32) uint32 { return t.count >> (epoch - t.epoch) }

func (t *tally) add(epoch uint32) { *t = tally{t.at(epoch) + 1, epoch} }

// prefixIndex says which replicas are believed to hold each block.
type prefixIndex struct {
	layout      Layout
	recent, old map[uint64]entry
	touched     []*Replica
	// epoch is the tallies' clock, and progress the share of it that has passed.
	epoch    uint32
	progress float64
}

func (x *prefixIndex) find(hash uint64) entry {
	if e, found := x.recent[hash]; found {
		return e
	}
	return x.old[hash]
}

func (x *prefixIndex) holds(h holder) bool {
	if x.layout.CacheBlocks > 0 {
		return h.replica.cacheClock-h.used < int64(x.layout.CacheBlocks)
	}
	return float64(h.replica.cacheClock-h.used) < h.replica.cacheTokens()
}

// history is what earlier requests say of a prompt. Its counts are of tokens from the start.
type history struct {
	// common is the opening that every replica should hold: a stem, or one that many requests have and go
	// separate ways from. One busy conversation is not common.
	common int32
	// seen is what any earlier request had.
	seen int32
	// key is the hash of the first block after the common ones; zero if there is none.
	key uint64
}

// match sets what every replica has of a prompt, until the next match. fairShare is a replica's recent requests.
func (x *prefixIndex) match(blocks []Block, fairShare uint32) (past history) {
	for _, r := range x.touched {
		r.holding = holding{}
	}
	x.touched = x.touched[:0]
	popular := max(fairShare/popularShare, minPopular)
	commonBlocks := 0
	for i, block := range blocks {
		e := x.find(block.Hash)
		if e.holders == nil {
			break
		}
		past.seen = block.Tokens
		isPopular := e.forks >= commonForks && e.requests.at(x.epoch) >= popular
		if isPopular || e.branching.isStem {
			past.common = block.Tokens
			commonBlocks = i + 1
		}
		for _, h := range e.holders {
			x.credit(h, block, i)
		}
	}
	if commonBlocks < len(blocks) {
		past.key = blocks[commonBlocks].Hash | 1<<63
	}
	return past
}

// credit records that a replica was sent the i-th block of the prompt at hand.
func (x *prefixIndex) credit(h holder, block Block, i int) {
	r := h.replica
	age := r.cacheClock - h.used
	if age >= forgotten {
		return
	} else if r.sent.tokens == 0 {
		x.touched = append(x.touched, r)
	}
	r.sent.extend(block.Tokens, age)
	if float64(age) < keptFactor*r.cacheTokens() {
		r.kept = block.Tokens
	}
	if x.holds(h) {
		r.cached = block.Tokens
		r.matched = int32(i + 1)
	}
}

// age lets one request's worth of time pass, in a fleet of a given size.
func (x *prefixIndex) age(replicas int) {
	if x.progress += 1 / (epochRequests * float64(replicas)); x.progress >= 1 {
		x.progress = 0
		x.epoch++
	}
}

// countFork marks the last of the blocks that are known.
func (x *prefixIndex) countFork(blocks []Block, known int) {
	hash := blocks[known-1].Hash
	e := x.find(hash)
	weight := uint8(wholeFork)
	if known >= len(blocks)-1 {
		weight = 1
	}
	e.forks = min(e.forks+weight, commonForks)
	x.recent[hash] = e
}

// add records that a replica has a prompt.
func (x *prefixIndex) add(r *Replica, blocks []Block) {
	if x.recent == nil || len(x.recent) >= generation {
		x.old = x.recent
		x.recent = make(map[uint64]entry, len(x.old))
	}
	// A block is never forgotten before one that follows it.
	known := sort.Search(len(blocks), func(i int) bool { return x.find(blocks[i].Hash).holders == nil })
	var seen, before int32
	if known > 0 {
		seen = blocks[known-1].Tokens
		x.countFork(blocks, known)
	}
	firstHolders := make([]holder, len(blocks)-known)
	for i, block := range blocks {
		var e entry
		if i < known {
			e = x.find(block.Hash)
		} else {
			e.holders = firstHolders[i-known:][:0:1]
		}
		x.hold(&e, r, block.Tokens-before)
		before = block.Tokens
		e.branching.add(blocks[i:], seen)
		e.requests.add(x.epoch)
		x.recent[block.Hash] = e
	}
}

// hold makes a replica the latest holder of a block of so many tokens.
func (x *prefixIndex) hold(e *entry, r *Replica, tokens int32) {
	i := slices.IndexFunc(e.holders, func(h holder) bool { return h.replica == r })
	if isNew := i < 0 || !x.holds(e.holders[i]); isNew && x.layout.CacheBlocks > 0 {
		r.cacheClock++
	} else if isNew {
		r.cacheClock += int64(tokens)
	}
	if i < 0 && len(e.holders) < maxHolders {
		e.holders = append(e.holders, holder{})
	}
	if i < 0 {
		i = len(e.holders) - 1
	}
	copy(e.holders[1:], e.holders[:i])
	e.holders[0] = holder{r, r.cacheClock}
}
