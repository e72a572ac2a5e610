package tickets

import "fmt"

func describe(what string, km int) string {
	return fmt.Sprint(what, km)
}

func Fare(km int) int {
	if km > 100 {
		return 150 // untested
	}
	return km * 2
}

func Refund(km int) string {
	// The notice comes first.
	notice := describe(
		"refund",
		km,
	)
	return describe(
		notice,
		km+1, // edited
	)
}

// coverline: ignore needs a printer
func PrintTicket(km int) {
	fmt.Println(describe("ticket", km))
}
