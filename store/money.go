package store

import (
	"encoding/json"
	"math"
	"strconv"
)

// Money is an amount in millionths of a US dollar, so that sums are exact. In
// JSON it is a number of dollars.
type Money int64

// Dollars converts a number of dollars.
func Dollars(usd float64) Money { return Money(math.Round(usd * 1e6)) }

// USD converts to a number of dollars.
func (m Money) USD() float64 { return float64(m) / 1e6 }

// String formats m to the cent, as in "$1.50".
func (m Money) String() string { return "$" + strconv.FormatFloat(m.USD(), 'f', 2, 64) }

// MarshalJSON formats m as a number of dollars.
func (m Money) MarshalJSON() ([]byte, error) { return json.Marshal(m.USD()) }

// UnmarshalJSON reads a number of dollars.
func (m *Money) UnmarshalJSON(data []byte) error {
	var usd float64
	err := json.Unmarshal(data, &usd)
	*m = Dollars(usd)
	return err
}
