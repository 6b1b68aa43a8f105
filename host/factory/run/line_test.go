package run

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

func TestLine_SeatsAJobAfterDelivery(t *testing.T) {
	waiting := func(id, topic string, role abi.Role, since store.Time) peer {
		r := Run{ID: id}
		r.Lane, r.Topic = store.LaneDelivery, topic
		want := store.Want{Rank: rank(r, Attempt{Role: string(role)}), Turns: 1, Funded: true}
		return peer{Run: r, stepping: true, wait: store.Wait{Want: want, Since: since}}
	}
	seated := func(slots int, own, other peer) bool {
		l := &line{policy: &policy.Policy{Factory: policy.Factory{MaxParallel: slots}}, own: own, others: []peer{other}}
		return l.seat(nil, &Attempt{}) == nil
	}
	job, issue := waiting("j", store.JobTopic("tidy"), abi.RoleReview, 1), waiting("i", "", abi.RoleImplement, 2)
	assert.False(t, seated(1, job, issue), "even with a review that has waited longer")
	assert.True(t, seated(1, issue, job))
	assert.True(t, seated(2, job, issue))
}
