package symbol

import (
	"slices"
	"testing"

	"github.com/scip-code/scip/bindings/go/scip"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
)

func TestParseSCIP_ReadsWhatTheBindingsWrite(t *testing.T) {
	line, lines := scip.NewRangeUnchecked([]int32{0, 2, 300}), scip.NewRangeUnchecked([]int32{4, 0, 6, 1})
	encoded, err := proto.Marshal(&scip.Index{
		Metadata: &scip.Metadata{ToolInfo: &scip.ToolInfo{Name: "tool", Version: "1"}, ProjectRoot: "file:///a"},
		Documents: []*scip.Document{{
			RelativePath: "a.py", Language: "python",
			Occurrences: []*scip.Occurrence{
				{Symbol: "a", SymbolRoles: int32(scip.SymbolRole_Definition), Range: []int32{0, 2, 300}, EnclosingRange: []int32{4, 0, 6, 1}},
				{Symbol: "b", SymbolRoles: int32(scip.SymbolRole_Import), Range: []int32{9, 9, 9}, TypedRange: line.AsTypedRange(), TypedEnclosingRange: lines.AsTypedEnclosingRange()},
				{Symbol: "c", TypedRange: lines.AsTypedRange(), TypedEnclosingRange: line.AsTypedEnclosingRange()},
			},
			Symbols: []*scip.SymbolInformation{{Symbol: "a", Relationships: []*scip.Relationship{{Symbol: "x", IsReference: true}, {Symbol: "y", IsImplementation: true}}}},
		}},
		ExternalSymbols: []*scip.SymbolInformation{{Symbol: "z"}},
	})
	require.NoError(t, err)
	index, err := ParseSCIP(encoded)
	require.NoError(t, err)
	one, several := span{0, 2, 300}, span{4, 0, 6, 1}
	assert.Equal(t, &SCIP{"tool", "file:///a", []document{{
		"a.py", []occurrence{{"a", roleDefinition, one, several}, {"b", roleImport, one, several}, {"c", 0, several, one}}, []implementation{{of: "y", by: "a"}},
	}}}, index)

	for end := range encoded {
		var whole scip.Index
		sound := proto.Unmarshal(encoded[:end], &whole) == nil && whole.Documents != nil
		_, err := ParseSCIP(encoded[:end])
		assert.Equal(t, sound, err == nil, "the first %d bytes", end)
	}
}

func TestParseSCIP_ReadsASymbolOnceForAllItsRelationships(t *testing.T) {
	many := &scip.SymbolInformation{Symbol: "wide", Relationships: slices.Repeat([]*scip.Relationship{{Symbol: "base", IsImplementation: true}}, 1000)}
	encoded, err := proto.Marshal(&scip.Index{Documents: []*scip.Document{{Symbols: []*scip.SymbolInformation{many}}}})
	require.NoError(t, err)
	assert.Less(t, testing.AllocsPerRun(1, func() { _, _ = ParseSCIP(encoded) }), 1500.0, "one for each base, and none for the symbol")
}

func TestParseSymbol_AgreesWithTheBindings(t *testing.T) {
	kinds := map[scip.Descriptor_Suffix]string{scip.Descriptor_Type: Type, scip.Descriptor_Term: Value, scip.Descriptor_Method: Function, scip.Descriptor_Macro: Function}
	parts := []string{"", "a/", "`a.b ``c`/", "T#", "$x-1.", "`é`.", "m:", "vec!", "f().", "`<init>`(+1).", "(p)", "[K]", "x?"}
	for _, head := range []string{"scip-python python a 1.0 ", "s . a  b . ", "s m"} {
		for _, first := range parts {
			for _, second := range parts {
				symbol := head + first + second
				names, kind, valid := parseSymbol(symbol)
				parsed, err := scip.ParseSymbol(symbol)
				if !assert.Equal(t, err == nil && len(parsed.Descriptors) > 0, valid, symbol) || !valid {
					continue
				}
				var want []string
				for _, d := range parsed.Descriptors {
					if d.Suffix != scip.Descriptor_Namespace {
						want = append(want, d.Name)
					}
				}
				assert.Equal(t, want, names, symbol)
				assert.Equal(t, kinds[parsed.Descriptors[len(parsed.Descriptors)-1].Suffix], kind, symbol)
			}
		}
	}
}
