package store

// Consumer is a reader of the event log that keeps its place in the store, so that it meets each event
// once, whichever process does its work.
type Consumer string

func (c Consumer) setting() Setting { return Setting("cursor of " + c) }

// Unread returns the first events that a consumer has not passed, up to limit. One that has no place
// yet has none: it starts with [Tx.Follow].
func (tx *Tx) Unread(c Consumer, limit int) ([]Event, error) {
	place, err := readSetting[*int64](tx, c.setting())
	if err != nil || place == nil {
		return nil, err
	}
	return tx.EventsAfter(*place, limit)
}

// Follow puts a consumer at the end of the log, unless it has a place already.
func (tx *Tx) Follow(c Consumer) error {
	if place, err := readSetting[*int64](tx, c.setting()); err != nil || place != nil {
		return err
	}
	last, err := tx.LastEventID()
	if err != nil {
		return err
	}
	return tx.Pass(c, last)
}

// Follows reports whether a consumer has a place.
func (tx *Tx) Follows(c Consumer) (bool, error) {
	place, err := readSetting[*int64](tx, c.setting())
	return place != nil, err
}

// Pass moves a consumer past an event. It belongs in the transaction that reads the event and stores
// what follows from it.
func (tx *Tx) Pass(c Consumer, event int64) error { return saveSetting(tx, c.setting(), event) }

// Unfollow forgets a consumer's place, so that it skips what happens until it follows again.
func (tx *Tx) Unfollow(c Consumer) error {
	return tx.exec(`DELETE FROM settings WHERE key = $1`, c.setting())
}
