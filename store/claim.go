package store

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
)

// Token is the secret that proves a claim or a lease. The store keeps only its
// SHA-256 digest.
type Token string

// TokenLength is how many hex digits a token has.
const TokenLength = 64

func mint() (token Token, digest []byte) {
	var secret [TokenLength / 2]byte
	_, _ = rand.Read(secret[:]) // it never fails
	token = Token(hex.EncodeToString(secret[:]))
	return token, token.digest()
}

func (t Token) digest() []byte {
	sum := sha256.Sum256([]byte(t))
	return sum[:]
}

// Claim gives the task a new token, which replaces any before it once the task
// is saved.
func (t *Task) Claim(owner string, until Time) (token Token) {
	token, t.claimDigest = mint()
	t.Status, t.Owner, t.ExpiresAt = InProgress, owner, until
	return token
}

// Unclaim voids the task's token and gives it another status.
func (t *Task) Unclaim(status Status) {
	t.Status, t.Owner, t.ExpiresAt, t.claimDigest = status, "", 0, nil
}

// Lapsed reports whether the task's last claim has expired, so that its leases may still be stored.
func (t *Task) Lapsed() bool { return t.Status == Ready && t.claimDigest != nil }

// Issued reports whether token is that of the task's latest claim, which may
// have expired.
func (t *Task) Issued(token Token) bool {
	return subtle.ConstantTimeCompare(t.claimDigest, token.digest()) == 1
}

// Extend moves the expiry of a live claim, and so of its leases. The revision
// stays, so that a heartbeat makes nobody's view stale.
func (tx *Tx) Extend(t *Task, until Time) error {
	t.ExpiresAt = until
	return tx.post(`UPDATE tasks SET expires_at = $2 WHERE id = $1`, t.ID, until)
}
