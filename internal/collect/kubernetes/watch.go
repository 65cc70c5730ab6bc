package kubernetes

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/klauspost/compress/s2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"chiphours/internal/event"
	"chiphours/internal/human"
	"chiphours/internal/kube/api"
)

// A watch follows one resource, in one namespace or in all.
type watch struct {
	*collector
	resource
	namespace string
	// version is where to go on from. It is empty when the objects must be listed.
	version string
	// known has the last state of each object by its UID, compressed, for one that goes unseen.
	known map[string][]byte
	// worked is when it last did.
	worked time.Time
}

const (
	pageSize = "250"
	// absentWait is the pause after a resource that is forbidden, or not installed.
	absentWait = 5 * time.Minute
	maxPause   = 30 * time.Second
)

func (c *collector) startWatches(ctx context.Context) {
	start := func(r resource, namespace string) {
		w := &watch{collector: c, resource: r, namespace: namespace, known: map[string][]byte{}}
		c.running.Go(func() { w.run(ctx) })
	}
	start(nodes, "")
	namespaces := c.Namespaces
	if len(namespaces) == 0 {
		namespaces = []string{""}
	}
	for _, namespace := range namespaces {
		start(pods, namespace)
		for _, r := range owners {
			start(r, namespace)
		}
	}
}

func (w *watch) title() string {
	title := strings.TrimSuffix(w.plural+"."+w.group, ".")
	if w.namespace != "" {
		title += " in " + w.namespace
	}
	return title
}

func (w *watch) run(ctx context.Context) {
	pauses := backoff.NewExponentialBackOff()
	pauses.MaxInterval = maxPause
	for {
		began := time.Now()
		err := w.follow(ctx)
		if time.Since(began) > maxPause {
			pauses.Reset()
		}
		pause := pauses.NextBackOff()
		w.noteWorking(false)
		switch {
		case ctx.Err() != nil:
			return
		case err == nil: // the API server ends each watch after a while
		case apierrors.IsResourceExpired(err) || apierrors.IsGone(err):
			w.version = ""
		case apierrors.IsNotFound(err) && w.group != "":
			pause = absentWait
		case apierrors.IsForbidden(err):
			w.sayf("%s may not be read, and are left out: %v", w.title(), err)
			w.takeMissing(nil)
			w.noteWorking(true) // the other namespaces' pods still run
			pause = absentWait
		default:
			w.sayf("the API server cannot be asked, and what is deleted meanwhile may be missed: %v; trying again", api.WithoutURL(err))
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

// noteWorking keeps running pods from being counted through a time in which nothing was seen of them.
func (w *watch) noteWorking(isWorking bool) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if isWorking {
		delete(w.unseenSince, w)
	} else if w.resource == pods && !w.worked.IsZero() {
		w.unseenSince[w] = w.worked
	}
}

func (w *watch) follow(ctx context.Context) error {
	path, err := w.pathOf(ctx, w.resource, w.namespace)
	if err == nil && w.version == "" {
		err = w.list(ctx, path)
	}
	if err != nil {
		return err
	}
	body, err := w.API.Open(ctx, path, url.Values{"watch": {"true"}, "allowWatchBookmarks": {"true"}, "resourceVersion": {w.version}})
	if err != nil {
		return err
	}
	defer body.Close()
	w.noteWorking(true)
	for changes := json.NewDecoder(body); ; {
		var change struct {
			Type   string
			Object json.RawMessage
		}
		err := changes.Decode(&change)
		if change.Type == "ERROR" {
			var status metav1.Status
			_ = json.Unmarshal(change.Object, &status) // it is an error even with no reason
			return &apierrors.StatusError{ErrStatus: status}
		}
		if w.worked = time.Now(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		o := parseObject(change.Object)
		w.version = o.Metadata.ResourceVersion
		switch change.Type {
		case "ADDED", "MODIFIED":
			w.take(ctx, o, change.Object)
		case "DELETED":
			w.takeDeleted(o.Metadata.UID, change.Object, time.Now())
		}
	}
}

func (w *watch) list(ctx context.Context, path string) error {
	listed := map[string]bool{}
	parameters := url.Values{"limit": {pageSize}}
	for {
		var page struct {
			Metadata metav1.ListMeta
			Items    []json.RawMessage
		}
		if err := w.API.Get(ctx, path, parameters, &page); err != nil {
			return err
		}
		for _, item := range page.Items {
			o := parseObject(item)
			listed[o.Metadata.UID] = true
			w.take(ctx, o, item)
		}
		if page.Metadata.Continue == "" {
			w.takeMissing(listed)
			w.version = page.Metadata.ResourceVersion
			w.worked = time.Now()
			return nil
		}
		parameters.Set("continue", page.Metadata.Continue)
	}
}

// takeMissing ends the objects that are not listed when they were last seen.
func (w *watch) takeMissing(listed map[string]bool) {
	missing := 0
	for uid, last := range w.known {
		if !listed[uid] {
			missing++
			data, _ := s2.Decode(nil, last) // take encoded it
			w.takeDeleted(uid, data, w.worked)
		}
	}
	if missing > 0 && w.resource == pods {
		w.sayf("%s went unseen after %s; they count only until then, and how they ended is not known",
			human.Plural(missing, "pod"), w.worked.UTC().Format(time.RFC3339))
	}
}

func (w *watch) take(ctx context.Context, o *object, data json.RawMessage) {
	w.known[o.Metadata.UID] = slices.Clone(s2.Encode(nil, data))
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.changes++
	if err := w.tracker.Add(w.kind, data); err != nil {
		w.say(err.Error())
	}
	if w.resource == pods && !w.NoLogs {
		w.followPod(ctx, o)
	}
}

func (w *watch) takeDeleted(uid string, data json.RawMessage, at time.Time) {
	delete(w.known, uid)
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.changes++
	if err := w.tracker.Delete(w.kind, data, event.FromClock(at.Truncate(time.Second))); err != nil {
		w.say(err.Error())
	}
	for _, r := range w.runs[uid] {
		r.isDeleted = true
	}
}
