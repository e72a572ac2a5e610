int toll(int km) {
    return km / 10; // unreported
}
