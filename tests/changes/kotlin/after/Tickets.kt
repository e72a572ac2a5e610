fun describe(what: String, km: Int) = "$what $km"

fun fare(km: Int): Int {
    if (km > 100) {
        return 150 // untested
    }
    return km * 2
}

fun refund(km: Int): String {
    // The notice comes first.
    val notice = describe(
        "refund",
        km,
    )
    return describe(
        notice,
        km + 1, // edited
    )
}

// coverline: ignore needs a printer
fun printTicket(km: Int) {
    println(describe("ticket", km))
}

fun main() {
    fare(3)
}
