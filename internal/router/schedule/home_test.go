package schedule_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"chiphours/internal/router/schedule"
)

// text is about so many tokens that begin like no other name's.
func text(name any, tokens int) string {
	return strings.Repeat(fmt.Sprintf("%-8v", name), tokens*schedule.BytesPerToken/8)
}

// answer serves a request at once, at one speed on every replica. The engine reports cached, unless it is nil.
func (f *fleet) answer(prompt, session string, cached func(replica int) int) int {
	request := &schedule.Request{
		Tokens: len(prompt) / schedule.BytesPerToken, Blocks: f.layout.Cut("m", []byte(prompt)),
		Session: session, Streams: true, Unmeasured: true,
	}
	ticket, _ := f.Book(request, f.replicas, nil, f.now)
	replica := slices.Index(f.replicas, ticket.Replica)
	outcome := schedule.Outcome{Complete: true}
	if cached != nil {
		outcome.PromptTokens, outcome.Cached = request.Tokens, new(cached(replica))
	}
	f.now += time.Second
	ticket.Release(outcome, f.now)
	return replica
}

// alone shows the router scrapes in which all requests are its own.
func (f *fleet) alone() *fleet {
	r := f.replicas[0]
	r.InFlight, r.Engine.Running = 100, f.measured(100)
	f.Scraped(r, f.now)
	r.InFlight = 0
	return f
}

func TestBlocksHashAlikeInEveryRelease(t *testing.T) {
	// Routers of two releases run side by side in an upgrade.
	blocks := newFleet(schedule.Predicted, 0).layout.Cut("m", []byte(text("a", 128)))
	if got := fmt.Sprintf("%x", blocks[1].Hash); got != "44da4bed25d5a9de" {
		t.Error(got)
	}
}

func TestRoutersThatShareNothingKeepEachConversationOnOneReplica(t *testing.T) {
	routers := []*fleet{newFleet(schedule.Predicted, 4), newFleet(schedule.Predicted, 4), newFleet(schedule.Predicted, 4)}
	slices.Reverse(routers[1].replicas)
	send := func(turn int, prompt string) string {
		f := routers[turn%len(routers)]
		return f.replicas[f.answer(prompt, "", nil)].Name
	}
	system := text("system", 3000)
	for n := range 60 {
		send(n, system+text(-n-1, 1500))
	}
	homes := map[string]int{}
	for conversation := range 12 {
		prompt := system + text(conversation, 1500)
		home := send(conversation, prompt)
		homes[home]++
		// So many turns in a row make it popular, which must not make it common.
		for turn := range 60 {
			prompt += text(turn, 600)
			if got := send(turn, prompt); got != home {
				t.Fatalf("turn %d of conversation %d went to %s, not %s", turn, conversation, got, home)
			}
		}
	}
	if len(homes) < 3 {
		t.Errorf("the common opening chose the homes: %v", homes)
	}
}

func TestASmallQueueDoesNotMoveAPrompt(t *testing.T) {
	for queue, stays := range map[float64]bool{8000: true, 20_000: false} {
		f := newFleet(schedule.Predicted, 4).alone()
		home := f.answer(text("a", 4000), "", nil)
		f.replicas[home].Pending = queue
		if got := f.answer(text("a", 4000)+"?", "", nil); (got == home) != stays {
			t.Errorf("behind %v tokens, it went from %d to %d", queue, home, got)
		}
	}
}

func TestAHomeIsLeftForAnEmptierBatchBeforeItHasAQueue(t *testing.T) {
	prompt := text("a", 4000)
	home := newFleet(schedule.Predicted, 4).answer(prompt, "", nil)
	for _, c := range []struct {
		atHome, elsewhere float64
		stays             bool
	}{{16, 0, true}, {45, 40, true}, {60, 20, false}} {
		f := newFleet(schedule.Predicted, 4)
		for i, r := range f.replicas {
			r.Engine.Running = f.measured(c.elsewhere)
			if i == home {
				r.Engine.Running = f.measured(c.atHome)
			}
			f.Scraped(r, f.now)
		}
		if got := f.answer(prompt, "", nil); (got == home) != c.stays {
			t.Errorf("%+v: it went from %d to %d", c, home, got)
		}
	}
}

func TestALoneRouterSpreadsNewPromptsExactly(t *testing.T) {
	f := newFleet(schedule.Predicted, 4).alone()
	taken := make([]int, 4)
	for n := range 40 {
		taken[f.answer(text(n, 2000), "", nil)]++
	}
	if !slices.Equal(taken, []int{10, 10, 10, 10}) {
		t.Error(taken)
	}
}

func TestAClientsKeyHoldsUntilItsReplicaIsBusy(t *testing.T) {
	one, other := newFleet(schedule.Predicted, 4).alone(), newFleet(schedule.Predicted, 4)
	homes := map[int]bool{}
	for n := range 20 {
		key := fmt.Sprint("key", n)
		home := one.answer(text(n, 100), key, nil)
		homes[home] = true
		if one.answer(text(n+100, 100), key, nil) != home || other.answer(text(n+200, 100), key, nil) != home {
			t.Errorf("%s left replica %d", key, home)
		}
		one.replicas[home].Pending = 5000
		if one.answer(text(n+300, 100), key, nil) == home {
			t.Errorf("%s waits for a busy replica", key)
		}
		one.replicas[home].Pending = 0
	}
	if len(homes) != 4 {
		t.Error(homes)
	}
}

func TestTheSizeOfACacheIsLearnedFromCachedTokens(t *testing.T) {
	// Each replica is sent 20 prompts in turn. Only caches that hold them are worth a wait.
	for _, c := range []struct {
		tokens, cached int
		isHeld         bool
	}{{2000, 0, false}, {2000, 2000, true}, {60_000, 60_000, true}} {
		f := newFleet(schedule.Predicted, 1).alone()
		for n := range 200 {
			f.answer(text(n%20, c.tokens)+fmt.Sprint(n), "", func(int) int { return c.cached })
			f.answer(text(n+100, c.tokens), "", nil)
		}
		f.join()
		f.replicas[0].Pending = float64(c.tokens) / 2
		if got := f.answer(text(0, c.tokens), "", nil); (got == 0) != c.isHeld {
			t.Errorf("%+v: it went to %d", c, got)
		}
	}
}

func TestACountThatIsLeftOutIsZeroOnlyWhereCountsHaveBeenGiven(t *testing.T) {
	for _, hasGiven := range []bool{false, true} {
		f := newFleet(schedule.Predicted, 1)
		if ticket, _ := f.book("other"); hasGiven {
			ticket.Release(schedule.Outcome{PromptTokens: 1, Cached: new(1), MayOmitZero: true}, f.now)
		}
		for n := range 200 {
			ticket, _ := f.book(text(n%2, 2000) + text(n+2, 1000))
			ticket.Release(schedule.Outcome{PromptTokens: 2000, MayOmitZero: true}, f.now)
		}
		before := f.replicas[0].Pending
		f.book(text(0, 2000))
		if isMiss := f.replicas[0].Pending-before > 2000; isMiss != hasGiven {
			t.Errorf("with counts given before (%t), a miss is expected: %t", hasGiven, isMiss)
		}
	}
}

func TestAHitThatWasNotForeseenIsNotTakenForSpeed(t *testing.T) {
	f := newFleet(schedule.Predicted, 1)
	ticket, _ := f.book(text("a", 2000))
	ticket.FirstToken(f.now + 80*time.Millisecond)
	ticket.Release(schedule.Outcome{Complete: true, PromptTokens: 1600, Cached: new(1200)}, f.now)
	// 500 tokens were not cached, and any request counts as 300.
	if got := fmt.Sprintf("%.3g", f.replicas[0].Speed.Value); got != "0.0001" {
		t.Error(got)
	}
}

func TestAFollowUpThatAnotherRouterPlacedWaitsLongerForItsHome(t *testing.T) {
	prompt := text("a", 2000)
	home := newFleet(schedule.Predicted, 4).answer(prompt, "", nil)
	for _, isFollowUp := range []bool{false, true} {
		f := newFleet(schedule.Predicted, 4)
		f.replicas[home].Pending = 4500
		request := &schedule.Request{Tokens: 2000, Blocks: f.layout.Cut("m", []byte(prompt)), Streams: true, IsFollowUp: isFollowUp}
		ticket, err := f.Book(request, f.replicas, nil, f.now)
		if err != nil || (ticket.Replica == f.replicas[home]) != isFollowUp {
			t.Errorf("follow-up %t: %v, %v", isFollowUp, ticket, err)
		}
	}
}

func TestConversationsFromOneRareSystemPromptHaveHomesOfTheirOwn(t *testing.T) {
	system := text("system", 1024)
	cases := []struct {
		name string
		// prompt returns the n-th request with the system prompt, of eight clients by turns.
		prompt func(n int) string
		spread bool
	}{
		{"conversations", func(n int) string { return system + text(n%8, 2000+200*(n/8)) }, true},
		{"questions that never come again", func(n int) string { return system + text(n, 2000) }, false},
		{"one conversation that is edited", func(n int) string { return system + text(min(n/28, 1), 2000+200*n) }, false},
	}
	for _, c := range cases {
		f := newFleet(schedule.Predicted, 4)
		homes := map[int]bool{}
		for n := range 32 {
			if home := f.answer(c.prompt(n), "", nil); n >= 24 {
				homes[home] = true
			}
			for other := range 30 {
				f.answer(text(fmt.Sprint("o", other), 3000), "", nil)
			}
		}
		if spread := len(homes) > 1; spread != c.spread {
			t.Errorf("%s: on replicas %v", c.name, homes)
		}
	}
}
