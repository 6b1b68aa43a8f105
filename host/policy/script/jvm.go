package script

import (
	"bytes"
	"encoding/xml"
	"io"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/charmap"
)

// element is a part of a pom.xml.
type element struct {
	XMLName  xml.Name
	Text     string    `xml:",chardata"`
	Children []element `xml:",any"`
}

// mavenSettings reads what a pom.xml says of tests, and of which modules have any. Dependencies
// and versions are no part of that.
func mavenSettings(content []byte) string {
	var project element
	decoder := xml.NewDecoder(bytes.NewReader(content))
	// Whatever the encoding, other bytes give other text.
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return charmap.ISO8859_1.NewDecoder().Reader(r), nil }
	if decoder.Decode(&project) != nil {
		return whole(content)
	}
	steers := regexp.MustCompile(`(?i)test|skip|surefire|failsafe|jacoco|argline|groups$|^(modules|subprojects|activation|defaultGoal)$`)
	version := regexp.MustCompile(`^\d+(\.\d+)+([.-]\w+)*$`)
	var found []string
	var visit func(e element, place string, counts, property bool)
	visit = func(e element, place string, counts, property bool) {
		name, text := e.XMLName.Local, strings.TrimSpace(e.Text)
		if listed("dependencies dependencyManagement groupId artifactId", name) || strings.HasSuffix(strings.ToLower(name), "version") || property && version.MatchString(text) {
			return
		}
		label := name
		for _, child := range e.Children {
			if id := child.XMLName.Local; name == "plugin" && id == "artifactId" || listed("profile execution", name) && id == "id" {
				label = name + " " + strings.TrimSpace(child.Text)
			}
		}
		counts = counts || steers.MatchString(label) || name == "packaging" && text == "pom"
		if place += "/" + label; counts && len(e.Children) == 0 {
			found = append(found, place+"="+text)
		}
		for _, child := range e.Children {
			visit(child, place, counts, name == "properties" && !counts)
		}
	}
	visit(project, "", false, false)
	slices.Sort(found)
	return strings.Join(found, "\n")
}

// gradleSettings reads the statements of a Gradle file that speak of tests, of which tasks run or of
// which projects there are, and all that is in such a block. Dependencies and versions are no part of that.
func gradleSettings(content []byte) string {
	tokens := regexp.MustCompile(`(?s:/\*.*?\*/|""".*?"""|'''.*?''')|//.*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\s*\n\s*[.{]|\w+|\S|\n`)
	steers := regexp.MustCompile(`\btest|Test|(?i:jacoco)|\b(check|enabled|[sS]etEnabled|isEnabled|onlyIf|ignoreFailures|startParameter|taskGraph|include|return)\b`)
	version := regexp.MustCompile(`\d+(\.\d+)+([.-]\w+)*["']|[vV]ersion = [\w .-]+`)
	type block struct {
		head           string
		counts, exempt bool
	}
	var found strings.Builder
	var statement []string
	open := []block{{}}
	for _, token := range tokens.FindAllString(string(content)+"\n", -1) {
		if token != "\n" {
			token = strings.TrimSpace(token)
		}
		if strings.HasPrefix(token, "//") || strings.HasPrefix(token, "/*") {
			continue
		}
		if !slices.Contains([]string{"{", "}", ";", "\n"}, token) {
			statement = append(statement, token)
			continue
		}
		inside, text := open[len(open)-1], version.ReplaceAllString(strings.Join(statement, " "), "")
		exempt := inside.exempt || len(statement) > 0 && listed("dependencies plugins repositories import", statement[0]) && (token == "{" || statement[0] == "import")
		counts := !exempt && (inside.counts || steers.MatchString(text))
		if counts && text != "" {
			for _, outer := range open[max(0, len(open)-maxChoices):] {
				found.WriteString(outer.head + " {")
			}
			found.WriteString(text + "\n")
		}
		if statement = nil; token == "{" {
			open = append(open, block{text[:min(len(text), 1<<8)], counts, exempt})
		} else if token == "}" && len(open) > 1 {
			open = open[:len(open)-1]
		}
	}
	return found.String()
}
