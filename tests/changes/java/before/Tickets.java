class Tickets {
    static String describe(String what, int km) {
        return what + km;
    }

    static int fare(int km) {
        return km * 2;
    }

    static String refund(int km) {
        String notice = describe("refund", km);
        return describe(
            notice,
            km
        );
    }

    public static void main(String[] arguments) {
        fare(3);
    }
}
