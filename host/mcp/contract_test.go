package mcp

import (
	"reflect"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/frozen"
)

// members lists the JSON paths of a type's fields.
func members(path string, t reflect.Type) (lines []string) {
	switch t.Kind() {
	case reflect.Pointer:
		return members(path, t.Elem())
	case reflect.Slice:
		return members(path+"[]", t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			switch key, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
			case field.Anonymous && key == "":
				lines = append(lines, members(path, field.Type)...)
			case field.IsExported() && key != "-":
				lines = append(lines, members(path+"."+key, field.Type)...)
			}
		}
	default:
	}
	return append(lines, path)
}

func TestContract_Receipt(t *testing.T) {
	frozen.Require(t, "../../testdata/contract/mcp-receipt.txt", members("receipt", reflect.TypeFor[receipt]()))
}
