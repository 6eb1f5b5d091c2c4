//! A file's text, as the prompt and the search index take it, and patterns for the words in it.

use std::fs::File;

use guildhall_workspace::{FileError, decode_text, read_bytes};
use regex::Regex;
use sha2::{Digest, Sha256};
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

/// Past this a diff is still right, but no longer the shortest.
const DIFF_TIME: std::time::Duration = std::time::Duration::from_millis(50);

/// A unified diff of two texts, each with its name.
pub fn diff((before_name, before): (&str, &str), (after_name, after): (&str, &str)) -> String {
    let diff = similar::TextDiff::configure().timeout(DIFF_TIME).diff_lines(before, after);
    diff.unified_diff().header(before_name, after_name).to_string()
}

/// A pattern that matches in any letter case. `<` and `>` outside a group's name stand for the edges of an English word.
pub fn pattern(source: &str) -> Option<Regex> {
    let mut pieces = source.split("(?<");
    let edges = |text: &str| text.replace(['<', '>'], r"(?-u:\b)");
    let mut whole = format!("(?i){}", edges(pieces.next()?));
    for piece in pieces {
        let (name, rest) = piece.split_once('>')?;
        whole += &format!("(?<{name}>{}", edges(rest));
    }
    Regex::new(&whole).ok()
}

/// The start of a text's SHA-256.
pub fn digest(text: &str) -> u64 {
    Sha256::digest(text).iter().take(8).fold(0, |digest, &byte| digest << 8 | u64::from(byte))
}
