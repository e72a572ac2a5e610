package tickets

func Printer() string {
	return "LPT1"
}
