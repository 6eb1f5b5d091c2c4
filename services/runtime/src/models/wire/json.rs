//! Writing a request as JSON. It is nearly all long strings, and is written again at each step of a turn, so the
//! strings are escaped with vector instructions: several times as fast as `serde_json` does it.

use json_escape_simd::escape_into;
use serde_json::Value;

/// `escape_into` wants this many bytes free for each byte of a string.
const LONGEST_ESCAPE: usize = 6;

pub fn to_bytes(value: &Value) -> Vec<u8> {
    // Growing would copy it all again.
    let (all, longest) = string_bytes(value);
    let mut bytes = Vec::with_capacity(all + all / 4 + longest * LONGEST_ESCAPE);
    write(value, &mut bytes);
    // It is kept until the provider answers, by every turn that waits.
    bytes.shrink_to_fit();
    bytes
}

/// The size of all the strings in a value, and of the longest.
fn string_bytes(value: &Value) -> (usize, usize) {
    let add = |(all, longest): (usize, usize), (more, long)| (all + more, longest.max(long));
    match value {
        Value::String(text) => (text.len(), text.len()),
        Value::Array(items) => items.iter().map(string_bytes).fold((0, 0), add),
        Value::Object(members) => members.values().map(string_bytes).fold((0, 0), add),
        _ => (0, 0),
    }
}

fn write(value: &Value, bytes: &mut Vec<u8>) {
    match value {
        Value::String(text) => escape_into(text, bytes),
        Value::Array(items) => write_between(*b"[]", items, bytes, write),
        Value::Object(members) => write_between(*b"{}", members, bytes, |(name, value), bytes| {
            escape_into(name, bytes);
            bytes.push(b':');
            write(value, bytes);
        }),
        scalar => bytes.extend(scalar.to_string().bytes()),
    }
}

fn write_between<T>(
    [open, close]: [u8; 2],
    items: impl IntoIterator<Item = T>,
    bytes: &mut Vec<u8>,
    write_item: impl Fn(T, &mut Vec<u8>),
) {
    bytes.push(open);
    for (index, item) in items.into_iter().enumerate() {
        bytes.extend((index > 0).then_some(b','));
        write_item(item, bytes);
    }
    bytes.push(close);
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn it_writes_the_same_bytes_as_serde_json() {
        let awkward: String = ('\0'..='\u{a0}').chain("한글\u{2028}😀".chars()).collect();
        for (start, _) in awkward.char_indices() {
            let (head, tail) = awkward.split_at(start);
            let value = json!({ head: [tail, {}, [], null, true, -1, 0.5], "long": awkward.repeat(start) });
            assert_eq!(to_bytes(&value), serde_json::to_vec(&value).unwrap());
        }
    }
}
