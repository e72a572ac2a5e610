#include <cstdio>

static int describe(const char *what, int km) {
    return std::printf("%s %d", what, km);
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

int main() {
    return fare(3) != 6;
}
