#include <cstdio>

static int describe(const char *what, int km) {
    return std::printf("%s %d", what, km);
}

int fare(int km) {
    if (km > 100) {
        return 150; // untested
    }
    return km * 2;
}

int refund(int km) {
    // The notice comes first.
    int notice = describe(
        "refund",
        km
    );
    return describe(
        "notice",
        notice + 1 // edited
    );
}

// coverline: ignore needs a printer
void print_ticket(int km) {
    describe("ticket", km);
}

template <class Distance>
Distance there_and_back(Distance km) {
    return km + km;
}

int main() {
    return fare(3) != 6;
}
