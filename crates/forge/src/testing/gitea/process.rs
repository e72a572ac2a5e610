//! One Gitea for all the tests of a process, since it takes seconds to start.

use std::collections::HashMap;
use std::ffi::OsString;
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, LazyLock};
use std::time::Duration;
use std::{env, fs, thread};

use url::Url;

use crate::Secret;
use crate::testing::{Person, spare_address};

pub const PASSWORD: &str = "Demo-passw0rd";
/// A static is never dropped, so a shell waits for this process to close its pipe, and then clears up.
const SUPERVISOR: &str = r#""$0" web & read -r _; kill -9 $!; wait; rm -rf "$GITEA_WORK_DIR""#;

pub static GITEA: LazyLock<Arc<Process>> = LazyLock::new(|| Arc::new(Process::start("")));

pub struct Process {
    pub url: Url,
    pub tokens: HashMap<Person, Secret>,
    /// The bot's, with only the scopes that the manual asks for.
    pub narrow_token: Secret,
    _supervisor: Child,
}

impl Process {
    pub fn start(more_settings: &str) -> Self {
        let home = tempfile::tempdir().unwrap();
        let address = spare_address();
        fs::create_dir_all(home.path().join("custom/conf")).unwrap();
        let settings = include_str!("app.ini").replace("{port}", &address.port().to_string()) + more_settings;
        fs::write(home.path().join("custom/conf/app.ini"), settings).unwrap();

        admin(home.path(), "migrate");
        let tokens = Person::ALL.map(|person| (person, create_account(home.path(), &person.login()))).into();
        let narrow =
            "admin user generate-access-token -u bot -t narrow --scopes write:repository,write:issue,read:user";
        let narrow_token = token_in(&admin(home.path(), narrow));

        let mut shell = command("sh".into(), &home.keep());
        let supervisor = shell.args(["-c", SUPERVISOR]).arg(program()).stdin(Stdio::piped());
        let _supervisor = supervisor.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let listening = (0..1200).any(|_| {
            thread::sleep(Duration::from_millis(100));
            TcpStream::connect(address).is_ok()
        });
        assert!(listening, "Gitea did not start");
        Self { url: format!("http://{address}/").parse().unwrap(), tokens, narrow_token, _supervisor }
    }
}

fn program() -> OsString {
    env::var_os("COVERLINE_TEST_GITEA").unwrap_or_else(|| "gitea".into())
}

fn command(program: OsString, home: &Path) -> Command {
    let mut command = Command::new(program);
    command.env_clear().envs(env::var_os("PATH").map(|path| ("PATH", path)));
    command.env("GITEA_WORK_DIR", home).env("HOME", home).env("USER", "git").current_dir(home);
    command
}

fn admin(home: &Path, arguments: &str) -> String {
    let output = command(program(), home).args(arguments.split(' ')).output();
    let output = output.expect("cannot run Gitea: put it on the PATH, or name it in COVERLINE_TEST_GITEA");
    assert!(output.status.success(), "gitea {arguments}: {output:?}");
    String::from_utf8_lossy(&output.stdout).into_owned()
}

fn create_account(home: &Path, login: &str) -> Secret {
    let account = format!("--username {login} --password {PASSWORD} --email {login}@example.test");
    token_in(&admin(home, &format!("admin user create {account} --must-change-password=false --access-token")))
}

fn token_in(output: &str) -> Secret {
    output.split_whitespace().rfind(|word| word.len() == 40).expect("Gitea printed no token").into()
}
