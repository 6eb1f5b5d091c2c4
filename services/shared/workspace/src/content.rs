//! Reading, decoding and hashing a file's bytes.

use std::io::{self, BufRead, BufReader, Read};

use sha2::{Digest, Sha256};

use crate::error::FileError;

/// All the bytes, unless there are more than `limit`.
pub fn read_bytes(file: impl Read, limit: u64) -> Result<Vec<u8>, FileError> {
    let mut bytes = Vec::with_capacity(4096);
    file.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit { Err(FileError::TooLarge { limit }) } else { Ok(bytes) }
}

/// The bytes as text. An interrupted write can leave half of a last character, and that half is dropped.
pub fn decode_text(bytes: &[u8]) -> Result<&str, FileError> {
    match str::from_utf8(bytes) {
        _ if bytes.contains(&0) => Err(FileError::Binary),
        Ok(text) => Ok(text),
        Err(cut) if cut.error_len().is_none() && cut.valid_up_to() > 0 => decode_text(&bytes[..cut.valid_up_to()]),
        Err(_) => Err(FileError::NotUtf8),
    }
}

/// The SHA-256, in hexadecimal.
pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// The same as [`sha256`], for content that may be too large to hold in memory.
pub fn digest(content: impl Read) -> io::Result<String> {
    let (mut content, mut hasher) = (BufReader::new(content), Sha256::new());
    loop {
        let chunk = content.fill_buf()?;
        let length = chunk.len();
        if length == 0 {
            return Ok(hex::encode(hasher.finalize()));
        }
        hasher.update(chunk);
        content.consume(length);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_read_stops_at_its_limit() {
        assert_eq!(read_bytes(&b"abc"[..], 3).unwrap(), b"abc");
        assert!(matches!(read_bytes(io::repeat(0), 3), Err(FileError::TooLarge { limit: 3 })));
    }

    #[test]
    fn only_half_of_a_last_character_is_forgiven() {
        assert_eq!(decode_text(&"회의".as_bytes()[..4]).unwrap(), "회");
        assert!(matches!(decode_text(b"a\xb1\xd4"), Err(FileError::NotUtf8)));
        assert!(matches!(decode_text(b"a\0"), Err(FileError::Binary)));
    }
}
