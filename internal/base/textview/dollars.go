package textview

import "fmt"

// Dollars writes a cost.
func Dollars(n float64) string {
	if n > 0 && n < 0.0001 {
		return "under $0.0001"
	}
	return fmt.Sprintf("$%.4f", n)
}
