//! A file's text, as the prompt and the search index take it.

use std::fs::File;

use guildhall_workspace::{FileError, decode_text, read_bytes};
use unicode_normalization::{UnicodeNormalization, is_nfc};

/// The largest note, rule file or SKILL.md that is read.
pub const MAX_FILE_BYTES: u64 = 2 << 20;

pub fn read_text(file: &File) -> Result<String, FileError> {
    decode_text(&read_bytes(file, MAX_FILE_BYTES)?).map(normalize)
}

/// The same text whichever editor saved it: no byte-order mark, only line feeds, and composed characters.
pub fn normalize(text: &str) -> String {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    if text.is_ascii() || is_nfc(&text) { text } else { text.nfc().collect() }
}
