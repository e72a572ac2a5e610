#include <stdio.h>

static int describe(const char *what, int km) {
    return printf("%s %d", what, km);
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

#ifdef _WIN32
const char *printer(void) {
    return "LPT1";
}
#endif

int main(void) {
    return fare(3) != 6;
}
