class Tickets {
    static String describe(String what, int km) {
        return what + km;
    }

    static int fare(int km) {
        if (km > 100) {
            return 150; // untested
        }
        return km * 2;
    }

    static String refund(int km) {
        // The notice comes first.
        String notice = describe(
            "refund",
            km
        );
        return describe(
            notice,
            km + 1 // edited
        );
    }

    // coverline: ignore needs a printer
    static void printTicket(int km) {
        System.out.println(describe("ticket", km));
    }

    public static void main(String[] arguments) {
        fare(3);
    }
}
