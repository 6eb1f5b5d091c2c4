//! A message's `content`: text, pictures, files and speech. Both protocols' kinds of part are read in either.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use guildhall_text::truncate_bytes;
use serde_json::Value;

use crate::message::Upload;

const MAX_NAME_BYTES: usize = 256;

#[derive(Debug, Default, PartialEq)]
pub struct Content {
    pub text: String,
    pub files: Vec<Upload>,
    /// Why a part could not be read, for each such part.
    pub unread: Vec<String>,
}

enum Part {
    Text(String),
    File(Upload),
}

impl Content {
    pub fn read(content: &Value) -> Self {
        let parts = match content {
            Value::Null => &[][..],
            Value::Array(parts) => parts,
            one => std::slice::from_ref(one),
        };
        let (mut read, mut texts) = (Self::default(), Vec::new());
        for part in parts {
            match read_part(part) {
                Ok(Part::Text(text)) => texts.push(text),
                Ok(Part::File(file)) => read.files.push(file),
                Err(why) => read.unread.push(why),
            }
        }
        Self { text: texts.join("\n"), ..read }
    }
}

fn read_part(part: &Value) -> Result<Part, String> {
    if let Some(text) = part.as_str().or(part["text"].as_str()).or(part["refusal"].as_str()) {
        return Ok(Part::Text(text.to_owned()));
    }
    // Chat completions nest a part's fields under its type, and responses do not.
    let kind = part["type"].as_str().unwrap_or_default();
    let fields = if part[kind].is_object() { &part[kind] } else { part };
    let field = |names: &[&str]| names.iter().find_map(|name| fields[name].as_str());
    let (what, source) = match kind {
        "image_url" | "input_image" => ("picture", field(&["url", "image_url"])),
        "file" | "input_file" => ("file", field(&["file_data", "file_url"])),
        "input_audio" => ("speech", field(&["data"])),
        _ => {
            let kind = truncate_bytes(kind, MAX_NAME_BYTES);
            return Err(format!("a part of type {kind:?} can't be read; send text, an image, a file or audio"));
        }
    };
    let source = source.ok_or_else(|| match fields["file_id"] {
        Value::Null => format!("a part of type {kind:?} has no content; give its bytes as a base64 data: URL"),
        _ => "there is no file store for a `file_id`; give the file's bytes as a base64 data: URL".to_owned(),
    })?;
    // The gateway fetches nothing. The agent can, with its own tools and under their rules for addresses.
    if source.starts_with("https://") || source.starts_with("http://") {
        return Ok(Part::Text(format!("(A {what} goes with this message. Its address is {source} )")));
    }
    let (media_type, content) = decode(source).ok_or_else(|| format!("the {what} is not a base64 data: URL"))?;
    let media_type = field(&["format"]).map_or_else(|| media_type.to_owned(), |format| format!("audio/{format}"));
    let name = field(&["filename"]).map_or_else(|| format!("{what}{}", ending(&media_type)), str::to_owned);
    Ok(Part::File(Upload {
        name: truncate_bytes(&name, MAX_NAME_BYTES),
        media_type: truncate_bytes(&media_type, MAX_NAME_BYTES),
        content,
        is_voice: kind == "input_audio",
    }))
}

/// Reads a `data:` URL, or bare base64, which has no media type.
fn decode(source: &str) -> Option<(&str, Vec<u8>)> {
    let (media_type, data) = match source.strip_prefix("data:") {
        Some(url) => url.split_once(";base64,")?,
        None => ("", source),
    };
    // Some encoders break their lines.
    let unbroken = || STANDARD_PAD_INDIFFERENT.decode(data.split_ascii_whitespace().collect::<String>());
    let content = STANDARD_PAD_INDIFFERENT.decode(data).or_else(|_| unbroken()).ok()?;
    Some((media_type.split(';').next()?, content))
}

/// For a file that came with no name. The readers of documents go by a name's ending.
fn ending(media_type: &str) -> String {
    match media_type.split_once('/').map_or("", |(_, kind)| kind) {
        "plain" => ".txt".to_owned(),
        "markdown" => ".md".to_owned(),
        kind if !kind.is_empty() && kind.bytes().all(|byte| byte.is_ascii_alphanumeric()) => format!(".{kind}"),
        _ => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_parts_of_both_protocols_are_read() {
        let content = Content::read(&json!([
            { "type": "input_text", "text": "look" },
            { "type": "image_url", "image_url": { "url": "data:image/png;base64,aGk=" } },
            { "type": "image_url", "image_url": "data:image/gif;base64,aG\nk" },
            { "type": "input_image", "image_url": "https://a.test/1.png", "file_id": null },
            { "type": "file", "file": { "filename": "메모.txt", "file_data": "aGk=" } },
            { "type": "input_file", "file_data": "data:text/plain;charset=utf-8;base64,aGk=" },
            { "type": "input_audio", "input_audio": { "data": "aGk=", "format": "wav" } },
            { "type": "input_file", "file_id": "file-1" },
            { "type": "video_url" },
        ]));
        let names: Vec<&str> = content.files.iter().map(|file| file.name.as_str()).collect();
        assert_eq!(names, ["picture.png", "picture.gif", "메모.txt", "file.txt", "speech.wav"]);
        assert!(content.files.iter().all(|file| file.content == b"hi"));
        assert!(content.text.starts_with("look\n") && content.text.contains(" https://a.test/1.png "));
        assert_eq!(content.unread.len(), 2);
    }
}
