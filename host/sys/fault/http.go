package fault

import "net/http"

var (
	kindStatuses = map[Kind]int{
		KindFailed: http.StatusInternalServerError, KindInvalid: http.StatusBadRequest, KindConflict: http.StatusConflict,
		KindDenied: http.StatusForbidden, KindNotFound: http.StatusNotFound,
	}
	ownStatuses = map[Code]int{
		TooLarge: http.StatusRequestEntityTooLarge, Unauthenticated: http.StatusUnauthorized,
		RateLimited: http.StatusTooManyRequests, Unavailable: http.StatusServiceUnavailable,
	}
)

// Status returns the HTTP status of a failure.
func (c Code) Status() int {
	if status, own := ownStatuses[c]; own {
		return status
	}
	return kindStatuses[c.kind]
}

// CodeOf returns the code that was sent with a status, even if only a later Sluice knows it.
func CodeOf(name string, status int) Code {
	for code, own := range ownStatuses {
		if own == status {
			return Code{name, code.kind}
		}
	}
	for kind, usual := range kindStatuses {
		if usual == status {
			return Code{name, kind}
		}
	}
	return Code{name, KindFailed}
}
