package tickets

import "testing"

func TestFare(t *testing.T) {
	if Fare(3) != 6 {
		t.Fail()
	}
}
