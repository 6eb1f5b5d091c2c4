//! Files as the service reads them: beneath a folder, through no link, and of a bounded size.

mod folder;

use std::fs::File;
use std::io::{self, Read};

use sha2::{Digest, Sha256};
use unicode_normalization::{UnicodeNormalization, is_nfc};

pub use folder::{Entry, Folder, Kind, Stamp};

/// The largest note, rule file or SKILL.md that is read.
pub const MAX_FILE_BYTES: usize = 2 << 20;

/// What is wrong with a file. Each message follows the file's name.
#[derive(Debug, thiserror::Error)]
pub enum Unusable {
    #[error("does not exist")]
    Missing,
    #[error("is a link or lies behind one, and links are not followed; copy it, or declare a shared folder")]
    Link,
    #[error("is not a regular file")]
    NotAFile,
    #[error("is larger than the limit of 2 MiB; split it")]
    TooLarge,
    #[error("is binary or UTF-16, not UTF-8 text; if it is text, save it as UTF-8")]
    Binary,
    #[error("is not UTF-8 text; save it as UTF-8")]
    NotUtf8,
    #[error("can't be used: {0}")]
    Io(io::Error),
}

impl From<io::Error> for Unusable {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::NotFound { Self::Missing } else { Self::Io(error) }
    }
}

impl From<rustix::io::Errno> for Unusable {
    fn from(errno: rustix::io::Errno) -> Self {
        io::Error::from(errno).into()
    }
}

pub fn read_bytes(file: &File) -> Result<Vec<u8>, Unusable> {
    let mut bytes = Vec::with_capacity(4096);
    file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > MAX_FILE_BYTES { Err(Unusable::TooLarge) } else { Ok(bytes) }
}

pub fn read_text(file: &File) -> Result<String, Unusable> {
    decode(&read_bytes(file)?).map(tidy)
}

/// A last letter that is cut short, as a write that was broken off leaves it, is left out and costs nothing else.
pub fn decode(bytes: &[u8]) -> Result<&str, Unusable> {
    match str::from_utf8(bytes) {
        _ if bytes.contains(&0) => Err(Unusable::Binary),
        Ok(text) => Ok(text),
        Err(cut) if cut.error_len().is_none() && cut.valid_up_to() > 0 => decode(&bytes[..cut.valid_up_to()]),
        Err(_) => Err(Unusable::NotUtf8),
    }
}

/// The same text whichever editor saved it: no byte-order mark, line feeds alone, composed characters.
pub fn tidy(text: &str) -> String {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    if text.is_ascii() || is_nfc(&text) { text } else { text.nfc().collect() }
}

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}
