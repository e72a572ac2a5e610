package tolls

func Toll(km int) int {
	return km / 10 // unreported
}
