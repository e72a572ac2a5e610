#include <stdio.h>

static int describe(const char *what, int km) {
    return printf("%s %d", what, km);
}

int fare(int km) {
    return km * 2;
}

int refund(int km) {
    int notice = describe("refund", km);
    return describe(
        "notice",
        notice
    );
}

int main(void) {
    return fare(3) != 6;
}
