//! Getting the executable from a server.

use std::fs;
use std::process::Command;

use coverline_store::testing::fresh_database;
use reqwest::Method;

use crate::support::{Site, output_of, visible};

#[tokio::test]
async fn the_first_upload_page_gives_a_line_that_installs_the_servers_executable() {
    let site = Site::external(fresh_database().await);
    let server = site.serve().await;
    let repo = server.repo("acme/shop").await;
    let page = server.admin(Method::GET, &format!("/{}", repo.slug)).send().await.unwrap().text().await.unwrap();
    let (start, ending) = (page.find("curl -fsS").unwrap(), "</code>");
    let line = visible(page[start..].split_once(ending).unwrap().0);

    let home = tempfile::tempdir().unwrap();
    let check = format!("cd ~/.local/bin && curl -fsS {}/-/download/coverline.sha256 | sha256sum --check", server.url);
    let mut shell = Command::new("bash");
    shell.args(["-ec", &format!("{line}\ncoverline --version\n{check}")]);
    shell.env_clear().env("HOME", home.path()).env("PATH", std::env::var_os("PATH").unwrap());
    assert_eq!(output_of(shell, 0).await, format!("coverline {}\ncoverline: OK\n", env!("CARGO_PKG_VERSION")));
    let installed = fs::read(home.path().join(".local/bin/coverline")).unwrap();
    assert!(installed == fs::read(env!("CARGO_BIN_EXE_coverline")).unwrap());
}
