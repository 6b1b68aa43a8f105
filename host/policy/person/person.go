// Package person tells who wrote a change, and whether a name is one of theirs.
//
// It is not a public API; only sdk/... is.
package person

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/sluice/sluice/sdk/abi"
)

// Key is the form in which names are compared: without letter case, a leading @,
// extra spaces, Unicode's variants and marks that do not show.
func Key(name string) string {
	visible := func(r rune) rune {
		if unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point, unicode.Cf) {
			return -1
		}
		return r
	}
	return strings.TrimLeft(strings.Join(strings.Fields(cases.Fold().String(norm.NFKC.String(strings.Map(visible, name)))), " "), "@ ")
}

// ident is a name, an address or both, as keys.
type ident struct{ name, address string }

// parse reads "Name <address>", an address or a name.
func parse(text string) ident {
	if name, rest, ok := strings.Cut(text, "<"); ok {
		address, _, _ := strings.Cut(rest, ">")
		return ident{Key(strings.Trim(name, `" `)), Key(address)}
	}
	key := Key(text)
	// A run's "agent@run.1" is no address, since no domain ends in a digit.
	if _, domain, _ := strings.Cut(key, "@"); strings.Contains(domain, ".") && !strings.ContainsAny(key, " /") && !unicode.IsDigit(rune(key[len(key)-1])) {
		return ident{address: key}
	}
	return ident{name: key}
}

// sharedMailboxes are the local parts that say nothing of whose an address is.
var sharedMailboxes = []string{
	"admin", "bot", "ci", "code", "contact", "dev", "developer", "email", "git", "github", "gitlab", "hello", "hi", "info",
	"mail", "me", "no-reply", "noreply", "office", "opensource", "oss", "root", "security", "support", "team", "test", "user",
}

// handle returns the login in a forge's private address or else, as a guess, the local part.
func (i ident) handle() string {
	local, domain, _ := strings.Cut(i.address, "@")
	if !strings.HasPrefix(strings.TrimPrefix(domain, "users."), "noreply.") {
		if local, _, _ = strings.Cut(local, "+"); slices.Contains(sharedMailboxes, local) {
			return ""
		}
		return local
	}
	separator := "+"
	if strings.HasPrefix(domain, "users.") && !strings.Contains(domain, "github") && !strings.Contains(local, "+") {
		separator = "-" // GitLab's
	}
	if number, login, ok := strings.Cut(local, separator); ok && strings.Trim(number, "0123456789") == "" {
		return login
	}
	return local
}

// spellings returns each way to name someone.
func (i ident) spellings() []string {
	all := append([]string{i.name, i.address, i.handle()}, i.names()...)
	return slices.DeleteFunc(slices.Compact(all), func(spelling string) bool { return spelling == "" })
}

// names returns the name as a login may have it: without accents, with the family name
// last if a comma put it first, and with its words joined.
func (i ident) names() (all []string) {
	plain := norm.NFC.String(strings.Map(func(r rune) rune {
		if r >= '\u0300' && r <= '\u036f' { // not the marks of other scripts, which make other letters
			return -1
		}
		return r
	}, norm.NFD.String(i.name)))
	if family, given, ok := strings.Cut(plain, ", "); ok {
		plain = given + " " + family
	}
	for _, name := range slices.Compact([]string{i.name, plain}) {
		for _, separator := range []string{" ", "", ".", "-", "_"} {
			all = append(all, strings.ReplaceAll(name, " ", separator))
		}
	}
	return all
}

// among reports whether some spellings stand for this person. Two addresses are two
// people's if they have no more in common than a local part.
func (i ident) among(spellings []string) bool {
	has := func(spelling string) bool { return spelling != "" && slices.Contains(spellings, spelling) }
	if slices.ContainsFunc(i.names(), has) || has(i.address) {
		return true
	}
	namesake := func(spelling string) bool {
		other := parse(spelling)
		return !other.private() && other.handle() == i.handle()
	}
	return has(i.handle()) && (i.private() || !slices.ContainsFunc(spellings, namesake))
}

// private reports whether the address is one that a forge makes from a login.
func (i ident) private() bool {
	return strings.Contains(i.address, "@noreply.") || strings.Contains(i.address, "@users.noreply.")
}

// Same reports whether two names, addresses or "Name <address>" stand for one person.
func Same(a, b string) bool {
	first, second := parse(a), parse(b)
	return first.among(second.spellings()) || second.among(first.spellings())
}

// Is reports whether a name, an address or "Name <address>" stands for a writer.
func Is(name string, writer abi.Writer) bool { return parse(name).among(writer.Names) }
