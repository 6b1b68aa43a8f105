package runtime

import "slices"

// wazero validates every function before it looks in its cache, which is most
// of the cost of a load. So a module is validated and compiled once, and its
// machine code is filed under the name of its outline: the same module with
// empty functions, which takes no time to validate. Once it has machine code,
// wazero never looks at a function's body.

// outline returns the module with a trap for the body of each function.
func (m *binaryModule) outline() *binaryModule {
	const noLocals = 0
	out := []byte(wasmHeader)
	for file := (&reader{rest: m.bytes[len(wasmHeader):]}); len(file.rest) > 0; {
		id, content := file.byte(), file.vector()
		if id == sectionCode {
			count := (&reader{rest: content}).count()
			content = append(appendNumber(nil, count), slices.Repeat([]byte{3, noLocals, opUnreachable, opEnd}, count)...)
		}
		out = append(appendNumber(append(out, id), len(content)), content...)
	}
	return &binaryModule{bytes: out, initialMemory: m.initialMemory, memory: m.memory}
}
