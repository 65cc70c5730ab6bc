package push

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"chiphours/internal/logs"
)

const (
	// pollEvery is the shortest pause between two looks at the files.
	pollEvery = 500 * time.Millisecond
	// restFactor is how many times longer than a look the pause is, where there are so many files that looks are slow.
	restFactor = 4
	// A batch is tried for followPatience in each round, and for lastPatience at the end. That may take lastRound in all.
	followPatience = time.Second
	lastPatience   = 5 * time.Second
	lastRound      = 10 * lastPatience
	// maxWaiting bounds the parcels that are held through an outage. Beyond it, the files are not read on.
	maxWaiting = 500_000
)

// Follow sends what logs hold as they grow, and waits out any outage. When ctx ends, it sends the rest and returns.
func (m *Mirror) Follow(ctx context.Context, reader *logs.Reader) error {
	m.Patience = followPatience
	var previous time.Duration
	for ctx.Err() == nil {
		began := time.Now()
		err := m.Poll(ctx, reader)
		if err != nil && !IsOutage(err) {
			return err
		}
		// One slow look is only a lot of new lines.
		took := time.Since(began)
		pause := max(pollEvery, restFactor*min(took, previous))
		if previous = took; err != nil {
			pause = pollEvery
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastRound)
	defer cancel()
	m.Patience = lastPatience
	return m.Finish(last, reader)
}

// Poll is one round of Follow. It goes on reading through an outage, since a file may be gone by the end of it.
func (m *Mirror) Poll(ctx context.Context, reader *logs.Reader) error {
	m.resendLost()
	for again := len(m.outbox.parcels) < maxWaiting; again; again = reader.WillReread() {
		contents := reader.Poll()
		if contents == m.polled && !m.holdsAny() {
			break
		}
		m.polled = contents
		jobs, err := m.choose(contents)
		if err != nil {
			m.say(m.WarnOfLogs, "waiting: "+strings.SplitN(cmp.Or(contents.MissingErr(), err).Error(), "\n", 2)[0])
			m.say(m.WarnOfLogs, contents.Warnings...)
			break
		}
		if err := m.update(contents, jobs, true); err != nil {
			return err
		}
		for _, file := range m.files {
			file.forget()
		}
	}
	err := m.outbox.drain(ctx, m.send)
	for _, refusal := range m.outbox.refusals {
		m.say(m.Warn, refusal.Error())
	}
	return err
}

// holdsAny reports whether some event is waiting for its file to go quiet.
func (m *Mirror) holdsAny() bool {
	for f, file := range m.files {
		for _, s := range file.segments {
			if s.held && time.Since(f.Info.ModTime()) >= settledAfter {
				return true
			}
		}
	}
	return false
}

// Finish is the last round of Follow. It sends what was held back, and last lines that have no ending.
func (m *Mirror) Finish(ctx context.Context, reader *logs.Reader) error {
	for {
		m.resendLost()
		contents := reader.Finish()
		jobs, nothing := m.choose(contents)
		if nothing == nil {
			if err := m.update(contents, jobs, false); err != nil {
				return err
			}
		}
		if err := m.outbox.drain(ctx, m.send); err != nil {
			return err
		}
		switch {
		case nothing != nil && m.outbox.acknowledged == 0:
			return cmp.Or(contents.MissingErr(), nothing)
		case nothing != nil: // its files have been removed since
			return m.refusal()
		case !reader.WillReread() && len(m.Client.versions.lost) == 0:
			return errors.Join(contents.BrokenErr(), m.refusal())
		}
	}
}
