package abi

// HTTPRequest asks a granted host for something.
type HTTPRequest struct {
	// Method is GET, HEAD or POST. The default is GET.
	Method  string            `json:"method,omitempty"`
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers,omitempty"`
	Body    string            `json:"body,omitempty"`
}

// HTTPResponse is a server's answer, whatever its status, after any redirects.
type HTTPResponse struct {
	Status int `json:"status"`
	// Headers have lower-case names. Repeated ones are joined with ", ".
	Headers map[string]string `json:"headers,omitempty"`
	// Body is text: bytes that are not UTF-8 arrive as U+FFFD.
	Body string `json:"body,omitempty"`
}
