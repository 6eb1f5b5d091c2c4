//! Text in whatever encoding it was saved in.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};

/// A few bytes can be valid in several encodings. The detector then prefers those of this country.
const LIKELY_COUNTRY: &[u8] = b"kr";

pub struct Decoded<'a> {
    pub text: Cow<'a, str>,
    /// The encoding's name, unless it is UTF-8.
    pub encoding: Option<&'static str>,
}

/// `declared` is the charset that a server named. `None` for bytes that are not text.
pub fn decode<'a>(bytes: &'a [u8], declared: Option<&str>) -> Option<Decoded<'a>> {
    let declared = declared.and_then(|label| Encoding::for_label(label.as_bytes()));
    let (text, encoding) = match simdutf8::basic::from_utf8(bytes) {
        // Nearly every file is this, and it needs neither a guess nor a copy.
        Ok(text) if declared.is_none() => (text.trim_start_matches('\u{feff}').into(), UTF_8),
        _ => {
            let (text, encoding, _) = declared.unwrap_or_else(|| guess(bytes)).decode(bytes);
            (text, encoding)
        }
    };
    (!text.contains('\0')).then(|| Decoded { text, encoding: (encoding != UTF_8).then(|| encoding.name()) })
}

fn guess(bytes: &[u8]) -> &'static Encoding {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    // The bytes may have been cut in the middle of a character, so their end is not the text's.
    detector.feed(bytes, false);
    detector.guess(Some(LIKELY_COUNTRY), Utf8Detection::Allow)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_reads_the_same_however_windows_saved_it() {
        let table = "이름,금액\r\n똠방각하,1200\r\n";
        let utf16 = [0xff, 0xfe].into_iter().chain(table.encode_utf16().flat_map(u16::to_le_bytes)).collect();
        let saved = [
            (table.into(), None),
            (format!("\u{feff}{table}").into_bytes(), None),
            (encoding_rs::EUC_KR.encode(table).0.into_owned(), Some("EUC-KR")),
            (utf16, Some("UTF-16LE")),
        ];
        for (bytes, encoding) in saved {
            let decoded = decode(&bytes, None).unwrap();
            assert_eq!((&*decoded.text, decoded.encoding), (table, encoding));
        }
    }

    #[test]
    fn text_that_was_cut_in_a_character_keeps_its_encoding_and_binary_is_no_text() {
        assert_eq!(decode(&"한글 문서".as_bytes()[..12], None).unwrap().text, "한글 문\u{fffd}");
        assert!(decode(b"\x7fELF\x02\x01\0\0", None).is_none());
    }
}
