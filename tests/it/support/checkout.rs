//! The real executable, in a real git checkout.

use std::fs;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use super::TestRepo;

pub struct Checkout {
    pub folder: TempDir,
    variables: Vec<(&'static str, String)>,
}

pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {}{}", self.stdout, self.stderr))
    }
}

impl Checkout {
    pub fn new() -> Self {
        let checkout = Self { folder: TempDir::new().expect("a temporary folder"), variables: Vec::new() };
        checkout.git("init --initial-branch=main");
        checkout.write(".gitignore", "*.info\n").write("cart.py", "add()\nremove()\n").commit();
        checkout
    }

    pub fn with(mut self, name: &'static str, value: &str) -> Self {
        self.variables.push((name, value.to_owned()));
        self
    }

    pub fn uploading_to(self, repo: &TestRepo) -> Self {
        self.with("COVERLINE_SERVER", &repo.api.url).with("COVERLINE_TOKEN", &repo.token)
    }

    pub fn write(&self, path: &str, text: &str) -> &Self {
        let path = self.folder.path().join(path);
        fs::create_dir_all(path.parent().expect("it is in the checkout")).expect("its folder is made");
        fs::write(path, text).expect("the file is written");
        self
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.folder.path().join(path)).expect("the file is read")
    }

    pub fn commit(&self) -> String {
        self.git("add --all");
        self.git("commit --allow-empty --message Change");
        self.git("rev-parse HEAD")
    }

    pub fn git(&self, arguments: &str) -> String {
        let ran = run(self.command("git", &format!("-c user.name=Demo -c user.email=demo@example.com {arguments}")));
        assert_eq!(ran.status, 0, "{}", ran.stderr);
        ran.stdout.trim().to_owned()
    }

    pub fn coverline(&self, arguments: &str) -> Ran {
        run(self.command(env!("CARGO_BIN_EXE_coverline"), arguments))
    }

    /// The environment is cleared, because these tests may themselves run in CI.
    pub fn command(&self, program: &str, arguments: &str) -> Command {
        let mut command = Command::new(program);
        command.args(arguments.split(' ')).current_dir(&self.folder).env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap_or_default()).envs(self.variables.iter().cloned());
        command
    }
}

pub fn run(mut command: Command) -> Ran {
    let output = command.output().expect("the program starts");
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    Ran { status: output.status.code().expect("the program exits"), stdout, stderr }
}

pub fn lcov(path: &str, hits: &[u64]) -> String {
    let lines: String = (1..).zip(hits).map(|(line, hits)| format!("DA:{line},{hits}\n")).collect();
    format!("SF:{path}\n{lines}end_of_record\n")
}
