//! The backup file, both as it is and as the content of a sound frame, which its checksum would otherwise shield.
#![no_main]

use std::fs;
use std::sync::LazyLock;

use coverline_fuzz::sow;
use tempfile::NamedTempFile;

use self::archive::{Manifest, Reader, Writer};

// The store's crate would bring a database driver and an S3 client along, so its one file is built here.
#[path = "../../crates/store/src/backup/archive.rs"]
mod archive;

mod catalogue {
    pub type Table = serde_json::Value;
}

#[derive(Debug)]
#[allow(dead_code)]
enum BackupError {
    NotABackup,
    Newer,
    Damaged(std::io::Error),
    Read(std::io::Error),
}

const HEADER: &[u8] = b"coverline backup\n\x01";
static FILE: LazyLock<NamedTempFile> = LazyLock::new(|| NamedTempFile::new().unwrap());

fn seeds() -> [Vec<u8>; 2] {
    let tables = vec![serde_json::json!({"name": "repos", "columns": ["id", "path"]})];
    let manifest = Manifest { schema_version: 1, tables, sequences: [("repos_id_seq".to_owned(), 1)].into() };
    let mut writer = Writer::create(FILE.path(), &manifest).unwrap();
    writer.write_data(b"1\tacme/shop\n").and_then(|()| writer.end_section()).and_then(|()| writer.finish()).unwrap();
    let whole = fs::read(FILE.path()).unwrap();
    [zstd::decode_all(whole.strip_prefix(HEADER).unwrap()).unwrap(), whole]
}

fn read(bytes: &[u8]) -> Result<(), BackupError> {
    fs::write(FILE.path(), bytes).unwrap();
    let (mut reader, manifest) = Reader::open(FILE.path())?;
    for _ in manifest.tables {
        while reader.next_data()?.is_some() {}
    }
    reader.finish()
}

libfuzzer_sys::fuzz_target!(init: sow("backup_archive", seeds()), |bytes: &[u8]| {
    read(bytes).ok();
    read(&[HEADER, &coverline_core::blob::compress(bytes)].concat()).ok();
});
