package plugin

import "net/http"

// Trust has the shelf download through a transport that knows a test's certificate.
func (s *Shelf) Trust(network http.RoundTripper) { s.network = network }
