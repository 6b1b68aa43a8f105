// Module is the probe gate as a Wasm module.
package main

import _ "github.com/sluice/sluice/sdk/sdktest/testdata/probe"

func main() {}
