package plugin

import "os"

// ReadFile reads a file from anywhere, within the size that [Files] allow.
func ReadFile(name string) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return readBounded(file, name)
}
