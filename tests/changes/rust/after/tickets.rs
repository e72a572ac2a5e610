fn describe(what: &str, km: u32) -> String {
    format!("{what} {km}")
}

pub fn fare(km: u32) -> u32 {
    if km > 100 {
        return 150; // untested
    }
    km * 2
}

pub fn refund(km: u32) -> String {
    // The notice comes first.
    let notice = describe(
        "refund",
        km,
    );
    describe(
        &notice,
        km + 1, // edited
    )
}

// coverline: ignore needs a printer
pub fn print_ticket(km: u32) {
    println!("{}", describe("ticket", km));
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_short_trip() {
        assert_eq!(super::fare(3), 6);
        if super::fare(0) > 0 {
            panic!("standing still is free");
        }
    }
}
