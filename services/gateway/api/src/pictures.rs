//! Telling the pictures that every browser shows. An SVG is not one of them, since it can hold a script.

/// The media type that a picture's first bytes give away.
pub fn media_type(content: &[u8]) -> Option<&'static str> {
    match content {
        [0x89, b'P', b'N', b'G', b'\r', b'\n', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        _ => None,
    }
}

/// Whether a file that has not been read is likely to be one.
pub fn is_likely(name: &str, media_type: &str) -> bool {
    let kind = media_type.strip_prefix("image/").or(name.rsplit_once('.').map(|(_, ending)| ending));
    kind.is_some_and(|kind| ["png", "jpeg", "jpg", "gif", "webp"].iter().any(|it| it.eq_ignore_ascii_case(kind)))
}
