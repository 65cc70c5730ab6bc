package schedule

const (
	// branchTokens is how far a prompt must go on from a block to show a branch, since clients rewrite their last lines.
	branchTokens = 1024
	// stemSwitches changes of branch show that two are in use at once. One change may be an edited message.
	stemSwitches = 2
	// A prompt whose branch was seen before scores returnScore, and any other loses one, within maxScore of zero.
	returnScore = 3
	maxScore    = 24
)

// branching finds out whether a block is a stem: the end of an opening, such as a system prompt, from which
// conversations go separate ways. Each of those should have its own home, however rare the opening is.
//
// While routers disagree on that, a conversation has two homes. So a few requests decide it, and many must pass
// before it is taken back.
type branching struct {
	// next stands for the block after this one, in the latest branch; zero if there was none.
	next     uint32
	switches uint8
	score    int8
	isStem   bool
}

// add takes a prompt from this block on, and how many of its tokens an earlier request had.
func (b *branching) add(blocks []Block, seen int32) {
	end := blocks[0].Tokens
	if blocks[len(blocks)-1].Tokens >= end+branchTokens {
		next := uint32(blocks[1].Hash) | 1
		if b.next != 0 && b.next != next {
			b.switches = min(b.switches+1, stemSwitches)
		}
		b.next = next
	}
	if seen > end {
		b.score = min(b.score+returnScore, maxScore)
	} else {
		b.score = max(b.score-1, -maxScore)
	}
	if b.switches == stemSwitches && b.score >= 0 {
		b.isStem = true
	} else if b.score == -maxScore {
		b.isStem = false
	}
}
