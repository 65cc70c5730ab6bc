package ledger

// SetSnapshotEvery returns a function that undoes it.
func SetSnapshotEvery(events int) (undo func()) {
	before := snapshotEvery
	snapshotEvery = events
	return func() { snapshotEvery = before }
}
