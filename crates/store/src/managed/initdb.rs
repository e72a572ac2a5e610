//! Creates the cluster beside its final place and moves it there, so that an interrupted attempt leaves only litter.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use super::account::Account;
use super::error::{At, ClusterError};
use super::home::{Home, open_private};
use super::programs::Programs;
use super::{Durability, USER};

const STAGING_PREFIX: &str = "unfinished-";

/// Written once, to a file where an operator can change them.
const TUNING: &str = "
# Coverline's defaults
jit = off
shared_buffers = 256MB
max_wal_size = 2GB
log_checkpoints = off
";

pub(super) fn run(
    home: &Home,
    programs: &Programs,
    account: Account,
    durability: Durability,
) -> Result<(), ClusterError> {
    remove_unfinished(home);
    write_password(&home.password_file(), account)?;
    // The name is new each time because the `initdb` of a killed server may still be writing to its own.
    let staging = home.path.join(format!("{STAGING_PREFIX}{}", random_hex::<6>().at(&home.path)?));

    let mut initdb = account.command(programs.path("initdb"));
    initdb.args(["--encoding=UTF8", "--locale=C", "--no-instructions", "--username", USER]);
    initdb.arg("--pwfile").arg(home.password_file()).arg("--pgdata").arg(&staging);
    if durability == Durability::Durable {
        // SCRAM would add nothing on a private socket, and costs the client a key derivation per connection.
        initdb.args(["--auth=password", "--data-checksums"]);
    } else {
        initdb.args(["--auth=trust", "--no-sync"]);
    }
    let output = initdb.output().at(programs.path("initdb"))?;
    if !output.status.success() {
        let output = String::from_utf8_lossy(&output.stderr).trim().to_owned();
        return Err(ClusterError::Failed { program: "initdb", output });
    }

    let settings = staging.join("postgresql.conf");
    append(open_private(&settings, account)?, TUNING).at(settings)?;
    fs::rename(&staging, home.data()).at(home.data())?;
    File::open(&home.path).and_then(|folder| folder.sync_all()).at(&home.path)
}

fn remove_unfinished(home: &Home) {
    for entry in fs::read_dir(&home.path).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(STAGING_PREFIX)
            && let Err(error) = fs::remove_dir_all(entry.path())
        {
            tracing::warn!(%error, path = %entry.path().display(), "cannot remove an unfinished cluster");
        }
    }
}

fn write_password(path: &Path, account: Account) -> Result<(), ClusterError> {
    let file = open_private(path, account)?;
    file.set_len(0).and_then(|()| append(file, &random_hex::<24>()?)).at(path)
}

fn append(mut file: File, text: &str) -> io::Result<()> {
    io::Seek::seek(&mut file, io::SeekFrom::End(0))?;
    file.write_all(text.as_bytes())?;
    file.sync_all()
}

fn random_hex<const BYTES: usize>() -> io::Result<String> {
    let mut bytes = [0; BYTES];
    aws_lc_rs::rand::fill(&mut bytes).map_err(io::Error::other)?;
    Ok(hex::encode(bytes))
}
