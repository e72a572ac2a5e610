//! `coverline merge --format html`

use std::fs;

use crate::support::{Checkout, lcov, visible};

/// The names in a folder of the checkout, in order.
fn names(checkout: &Checkout, folder: &str) -> Vec<String> {
    let entries = fs::read_dir(checkout.folder.path().join(folder)).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

fn pages(checkout: &Checkout, site: &str) -> Vec<String> {
    let folder = format!("{site}/pages");
    names(checkout, &folder).iter().map(|name| checkout.read(&format!("{folder}/{name}"))).collect()
}

#[test]
fn a_reports_paths_reach_nothing_outside_the_site_or_the_root() {
    let (checkout, outside) = (Checkout::new(), Checkout::new());
    outside.write("secret.py", "hunter2\n");
    let secret = outside.folder.path().join("secret.py");
    let climbing = format!("../../../../../..{}", secret.display());
    let paths = [secret.to_str().unwrap(), &climbing, "index.html", "a#b?c%20/<i>.py", "Cart.py", "cart.py"];
    checkout.write("a.info", &paths.map(|path| lcov(path, &[1, 0])).concat());

    let ran = checkout.coverline("merge a.info --format html --output out/site");
    assert!(ran.status == 0 && ran.stderr.contains("the site has no source for"), "{}", ran.stderr);
    assert_eq!(names(&outside, ""), [".git", ".gitignore", "cart.py", "secret.py"]);
    assert_eq!(names(&checkout, "out"), ["site"]);
    assert_eq!(checkout.git("status --porcelain"), "");
    let pages = pages(&checkout, "out/site");
    assert!(pages.iter().any(|page| visible(page).contains("0 ✕ remove()")));
    for page in pages {
        assert!(!page.contains("hunter2") && !page.contains("<i>"), "{page}");
        for link in page.split("href=\"").skip(1).filter_map(|rest| rest.split(['"', '#']).next()) {
            assert!(link.is_empty() || checkout.folder.path().join("out/site/pages").join(link).is_file(), "{link}");
        }
    }
}

#[test]
fn only_an_earlier_site_is_replaced() {
    let checkout = Checkout::new();
    checkout.write("a.info", &lcov("cart.py", &[1, 0])).write("index.html", "Mine");
    let refused = checkout.coverline("merge a.info --format html --output .");
    assert!(refused.status == 2 && refused.stderr.contains("new or empty folder"), "{}", refused.stderr);
    assert_eq!(checkout.coverline("merge a.info --format html --output a.info").status, 2);
    assert_eq!(names(&checkout, ""), [".git", ".gitignore", "a.info", "cart.py", "index.html"]);
    assert_eq!(checkout.read("index.html"), "Mine");

    assert_eq!(checkout.coverline("merge a.info --format html").status, 0);
    assert!(visible(&checkout.read("coverline-html/index.html")).contains("50%"));
    checkout.write("coverline-html/CNAME", "Mine").write("tax.py", "rate()\n").write("a.info", &lcov("tax.py", &[1]));
    assert_eq!(checkout.coverline("merge a.info --format html").status, 0);
    assert!(visible(&checkout.read("coverline-html/index.html")).contains("100%"));
    assert!(pages(&checkout, "coverline-html").iter().all(|page| !page.contains("cart.py")));
    assert_eq!(checkout.read("coverline-html/CNAME"), "Mine");
}
