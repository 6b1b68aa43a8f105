package git

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/sys/fault"
)

func TestSpool_RefusesPastItsLimit(t *testing.T) {
	s := spool{limit: 1 << 20}
	_, err := s.Write(make([]byte, 1<<20))
	require.NoError(t, err)
	_, err = s.Write([]byte{0})
	require.ErrorIs(t, err, fault.TooLarge)
}
