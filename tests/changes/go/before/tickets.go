package tickets

import "fmt"

func describe(what string, km int) string {
	return fmt.Sprint(what, km)
}

func Fare(km int) int {
	return km * 2
}

func Refund(km int) string {
	notice := describe("refund", km)
	return describe(
		notice,
		km,
	)
}
