//! One of OpenClaw's SQLite databases. SQLite takes no lock on it and writes nothing beside it, so it may be in use, or
//! in a folder that is read-only.

use std::cell::OnceCell;
use std::error::Error;
use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Read};
use std::ops::ControlFlow;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rusqlite::limits::Limit;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags, Params, Row};
use tempfile::TempDir;
use url::Url;

use super::convert::Note;

/// The files beside a database that hold its newest rows, or what undoes a write that was cut off.
const LOGS: [&str; 2] = ["-wal", "-journal"];
const MAX_COPY_BYTES: u64 = 16 << 30;
const MAX_COPY_TRIES: usize = 3;
const MAX_ROW_BYTES: i32 = 32 << 20;
const MAX_ROWS: usize = 100_000;
const MAX_TABLE_BYTES: usize = 256 << 20;

pub struct Database {
    /// Its path in the state folder.
    pub name: String,
    file: PathBuf,
    opened: OnceCell<Result<Opened, String>>,
}

struct Opened {
    connection: Connection,
    _copy: Option<TempDir>,
}

impl Database {
    pub fn find(folder: &Path, name: String) -> Option<Self> {
        let file = folder.join(&name);
        // One that can't be reached is kept, so that reading it says why.
        let file = match file.canonicalize() {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return None,
            real => real.unwrap_or(file),
        };
        Some(Self { name, file, opened: OnceCell::new() })
    }

    /// Some columns of a table, as text. `rest` ends the query. What can't be read is reported as `what`.
    pub fn texts<const N: usize>(
        &self,
        (table, columns, rest): (&str, [&str; N], &str),
        what: &str,
        not_carried: &mut Vec<Note>,
    ) -> Vec<[String; N]> {
        let (mut rows, mut bytes, mut is_cut) = (Vec::new(), 0, false);
        let outcome = self.scan((table, &columns.join(", "), rest), [], |row| {
            is_cut = rows.len() == MAX_ROWS || bytes > MAX_TABLE_BYTES;
            if is_cut {
                return Ok(ControlFlow::Break(()));
            }
            let texts: [String; N] = std::array::from_fn(|column| row.get_ref(column).map(text).unwrap_or_default());
            bytes += texts.iter().map(String::len).sum::<usize>();
            rows.push(texts);
            Ok(ControlFlow::Continue(()))
        });
        if let Some(why) = outcome.err().or(is_cut.then(|| format!("{table} has over 100,000 rows or 256 MiB"))) {
            let which = if rows.is_empty() { "its".to_owned() } else { format!("all but {} of its", rows.len()) };
            not_carried.push(Note::new(&self.name, format!("{which} {what} are left out: {why}")));
        }
        rows
    }

    /// Shows each row to `visit`, until that has had enough.
    pub fn scan(
        &self,
        (table, columns, rest): (&str, &str, &str),
        parameters: impl Params,
        mut visit: impl FnMut(&Row) -> rusqlite::Result<ControlFlow<()>>,
    ) -> Result<(), String> {
        let opened = self.opened.get_or_init(|| open(&self.file).map_err(|error| error.to_string()));
        let connection = &opened.as_ref().map_err(String::clone)?.connection;
        let run = || -> Result<(), Box<dyn Error>> {
            // A view of that name could run without end.
            let mut tables = connection.prepare("SELECT 1 FROM sqlite_master WHERE type = 'table' AND name = ?")?;
            if !tables.exists([table])? {
                return Err(format!("it has no table {table}, which OpenClaw 2026.9 has").into());
            }
            let mut query = connection
                .prepare(&format!("SELECT {columns} FROM {table} {rest}"))
                .map_err(|_| format!("its table {table} does not have the columns that it has in OpenClaw 2026.9"))?;
            let mut rows = query.query(parameters)?;
            while let Some(row) = rows.next()? {
                if visit(row)?.is_break() {
                    break;
                }
            }
            Ok(())
        };
        run().map_err(|error| error.to_string())
    }
}

pub fn text(value: ValueRef) -> String {
    match value {
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => String::from_utf8_lossy(bytes).into_owned(),
        ValueRef::Integer(number) => number.to_string(),
        ValueRef::Real(_) | ValueRef::Null => String::new(),
    }
}

fn open(file: &Path) -> Result<Opened, Box<dyn Error>> {
    if !fs::metadata(file)?.is_file() {
        return Err("it is not a file".into());
    }
    // SQLite's own error would not say why.
    File::open(file)?;
    // To apply a log SQLite has to write, so it gets a copy. With no log, the file is whole and nobody has it open.
    let opened = if LOGS.iter().any(|log| beside(file, log).is_file()) {
        let folder = tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempdir()?;
        let copy = folder.path().join("copy.sqlite");
        copy_at_rest(file, &copy)?;
        Opened { connection: Connection::open(copy)?, _copy: Some(folder) }
    } else {
        let address = Url::from_file_path(file).map_err(|()| "its path is not absolute")?;
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
        Opened { connection: Connection::open_with_flags(format!("{address}?immutable=1"), flags)?, _copy: None }
    };
    opened.connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, MAX_ROW_BYTES)?;
    opened.connection.execute_batch("PRAGMA trusted_schema = OFF; PRAGMA query_only = ON")?;
    Ok(opened)
}

/// Copies a database and its logs. They only fit together if none changed meanwhile.
fn copy_at_rest(file: &Path, copy: &Path) -> Result<(), Box<dyn Error>> {
    let parts = ["", LOGS[0], LOGS[1]];
    let states = || -> [Option<(u64, Option<SystemTime>)>; 3] {
        parts.map(|part| {
            let found = fs::metadata(beside(file, part)).ok().filter(fs::Metadata::is_file);
            found.map(|it| (it.len(), it.modified().ok()))
        })
    };
    for _ in 0..MAX_COPY_TRIES {
        let before = states();
        if before.iter().flatten().map(|(bytes, _)| bytes).sum::<u64>() > MAX_COPY_BYTES {
            return Err("it is over 16 GiB with its log; stop OpenClaw, and import again".into());
        }
        let copied = parts.into_iter().zip(before).try_for_each(|(part, state)| {
            let mut to = File::create(beside(copy, part))?;
            let Some((bytes, _)) = state else { return Ok(()) };
            io::copy(&mut File::open(beside(file, part))?.take(bytes), &mut to).map(drop)
        });
        if states() == before {
            let remedy = "set TMPDIR to a folder that has room for it";
            return copied
                .map_err(|error| format!("it can't be copied: {error}. If the disk is full, {remedy}").into());
        }
    }
    Err("it keeps changing; stop OpenClaw, and import again".into())
}

fn beside(file: &Path, suffix: &str) -> PathBuf {
    let mut name = file.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}
