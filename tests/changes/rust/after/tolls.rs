pub fn toll(km: u32) -> u32 {
    km / 10 // unreported
}
