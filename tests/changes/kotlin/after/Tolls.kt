fun toll(km: Int) = km / 10 // unreported
