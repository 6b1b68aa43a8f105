package store

import "encoding/json"

// ChatPost is a message of Sluice's in chat, as it should read and as far as it has got.
type ChatPost struct {
	// Key is random, so that it means nothing to another store.
	Key string
	// Subject names what it tells of. Thread is the same for all that belong in one thread.
	Subject, Thread string
	Run             string
	Decision        int64
	// Message is JSON, and Revision counts its forms. Sent is the last that the service has.
	Message        json.RawMessage
	Revision, Sent int64
	// Live is true while its subject may still change it.
	Live      bool
	UpdatedAt Time
	// TriedAt is when it was first sent off. Place is the JSON of where it is, once that is known,
	// and Opened is the service's name for the thread that starts at it.
	TriedAt       Time
	Place, Opened string
}

func (tx *Tx) chatPosts(clause string, args ...any) ([]ChatPost, error) {
	return collect(each(tx, func(p *ChatPost) []any {
		return []any{&p.Key, &p.Subject, &p.Thread, &p.Run, &p.Decision, document{&p.Message}, &p.Revision, &p.Sent, &p.Live, &p.UpdatedAt, &p.TriedAt, &p.Place, &p.Opened}
	}, `SELECT key, subject, thread, run_id, decision, message, revision, sent, live, updated_at, tried_at, place, opened FROM chat_posts `+clause, args...))
}

func (tx *Tx) chatPost(clause string, args ...any) (ChatPost, error) {
	found, err := tx.chatPosts(clause+` LIMIT 1`, args...)
	if len(found) == 0 {
		return ChatPost{}, err
	}
	return found[0], nil
}

// ChatPost returns the one with a key, or the zero value.
func (tx *Tx) ChatPost(key string) (ChatPost, error) { return tx.chatPost(`WHERE key = $1`, key) }

// LastChatPost returns the newest about a subject, or the zero value.
func (tx *Tx) LastChatPost(subject string) (ChatPost, error) {
	return tx.chatPost(`WHERE subject = $1 ORDER BY seq DESC`, subject)
}

// NextChatPost returns the oldest of a thread that the service lacks in its present form, or the zero value.
func (tx *Tx) NextChatPost(thread string) (ChatPost, error) {
	return tx.chatPost(`WHERE thread = $1 AND sent < revision ORDER BY seq`, thread)
}

// FirstChatPost returns the one at which a thread starts, or the zero value.
func (tx *Tx) FirstChatPost(thread string) (ChatPost, error) {
	return tx.chatPost(`WHERE thread = $1 AND opened <> '' ORDER BY seq`, thread)
}

// ChatPostOpening is [Tx.FirstChatPost] by the service's name for the thread.
func (tx *Tx) ChatPostOpening(opened string) (ChatPost, error) {
	return tx.chatPost(`WHERE opened = $1 AND opened <> ''`, opened)
}

// LiveChatPosts returns those that may still change, oldest first.
func (tx *Tx) LiveChatPosts() ([]ChatPost, error) { return tx.chatPosts(`WHERE live = 1 ORDER BY seq`) }

// UnsentChatPosts counts those that the service lacks in their present form.
func (tx *Tx) UnsentChatPosts() (int, error) {
	return first(each(tx, scalar[int], `SELECT count(*) FROM chat_posts WHERE sent < revision`))
}

// WriteChatPost stores a new one, or the message, the revision and the life of one that is known.
func (tx *Tx) WriteChatPost(p ChatPost) error {
	live := 0
	if p.Live {
		live = 1
	}
	return tx.exec(`
		INSERT INTO chat_posts (seq, key, subject, thread, run_id, decision, message, revision, sent, live, updated_at, tried_at, place, opened)
		VALUES (`+next("chat_posts", "seq")+`, $1, $2, $3, $4, $5, $6, $7, 0, $8, $9, 0, '', '')
		ON CONFLICT (key) DO UPDATE SET message = $6, revision = $7, live = $8, updated_at = $9`,
		p.Key, p.Subject, p.Thread, p.Run, p.Decision, document{p.Message}, p.Revision, live, tx.now)
}

// SaveChatProgress stores how far a post has got, and leaves alone what it should say.
func (tx *Tx) SaveChatProgress(p ChatPost) error {
	return tx.exec(`UPDATE chat_posts SET sent = $2, tried_at = $3, place = $4, opened = $5 WHERE key = $1`, p.Key, p.Sent, p.TriedAt, p.Place, p.Opened)
}

// ForgetChatThreads deletes those in which nothing is left to do, or has changed since a time.
func (tx *Tx) ForgetChatThreads(before Time) error {
	return tx.exec(`DELETE FROM chat_posts WHERE updated_at < $1
		AND thread NOT IN (SELECT thread FROM chat_posts WHERE updated_at >= $1 OR live = 1 OR sent < revision)`, before)
}

// ForgetChatPosts deletes them all.
func (tx *Tx) ForgetChatPosts() error { return tx.exec(`DELETE FROM chat_posts`) }

// ChatStage is how far a [ChatAct] has got.
type ChatStage string

// The stages. One that is done keeps only its id.
const (
	ChatWaiting ChatStage = "waiting"
	ChatTaken   ChatStage = "taken"
	ChatDone    ChatStage = "done"
)

// ChatAct is something that a person has done in chat.
type ChatAct struct {
	ID    string
	Stage ChatStage
	// Detail is JSON.
	Detail     string
	ReceivedAt Time
}

// AddChatAct stores one, and reports whether its id is new.
func (tx *Tx) AddChatAct(a ChatAct) (bool, error) {
	added, err := tx.count(`
		INSERT INTO chat_acts (seq, id, stage, detail, received_at) VALUES (`+next("chat_acts", "seq")+`, $1, $2, $3, $4) ON CONFLICT (id) DO NOTHING`,
		a.ID, a.Stage, a.Detail, tx.now)
	return added > 0, err
}

// SaveChatAct stores an act's stage and detail.
func (tx *Tx) SaveChatAct(a ChatAct) error {
	return tx.exec(`UPDATE chat_acts SET stage = $2, detail = $3 WHERE id = $1`, a.ID, a.Stage, a.Detail)
}

// OpenChatActs returns those that are not done, oldest first.
func (tx *Tx) OpenChatActs() ([]ChatAct, error) {
	return collect(each(tx, func(a *ChatAct) []any { return []any{&a.ID, &a.Stage, &a.Detail, &a.ReceivedAt} },
		`SELECT id, stage, detail, received_at FROM chat_acts WHERE stage <> 'done' ORDER BY seq`))
}

// ForgetChatActs deletes those that came before a time, done or not.
func (tx *Tx) ForgetChatActs(before Time) error {
	return tx.exec(`DELETE FROM chat_acts WHERE received_at < $1`, before)
}

// ChatStranger is an account that has been refused.
type ChatStranger struct {
	Account string `json:"account"`
	// Name is what it calls itself.
	Name     string `json:"name,omitempty"`
	Refusals int    `json:"refusals"`
	// Until is when they are forgotten.
	Until Time `json:"until"`
}

// ChatState is the little that chat keeps besides its posts and acts.
type ChatState struct {
	// Site tells one service and channel from another.
	Site string `json:"site"`
	// Cursor is the plugin's place among the channel's messages, as of HeardAt.
	Cursor  string `json:"cursor,omitempty"`
	HeardAt Time   `json:"heard_at,omitzero"`
	// The next digest is the first that is due after DigestAt.
	DigestAt Time `json:"digest_at,omitzero"`
	PostedAt Time `json:"posted_at,omitzero"`
	// Resting has the end of each trigger's cooldown.
	Resting   map[string]Time `json:"resting,omitempty"`
	Strangers []ChatStranger  `json:"strangers,omitempty"`
}

const chatSetting Setting = "chat"

// ChatState returns the zero value until one is saved.
func (tx *Tx) ChatState() (ChatState, error) { return readSetting[ChatState](tx, chatSetting) }

// EditChatState stores what edit makes of it, unless that fails.
func (tx *Tx) EditChatState(edit func(*ChatState) error) error {
	state, err := tx.ChatState()
	if err == nil {
		err = edit(&state)
	}
	if err != nil {
		return err
	}
	return saveSetting(tx, chatSetting, state)
}
