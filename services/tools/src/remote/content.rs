//! A server's result as text and files.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use rmcp::model::{CallToolResult, ContentBlock, Resource, ResourceContents};
use serde_json::Value;

use crate::media::returned::ReturnedFile;

/// The media types whose usual ending is not their subtype.
const ENDINGS: [(&str, &str); 6] = [
    ("image/jpeg", "jpg"),
    ("image/svg+xml", "svg"),
    ("audio/mpeg", "mp3"),
    ("audio/x-wav", "wav"),
    ("text/plain", "txt"),
    ("text/markdown", "md"),
];
const MAX_ENDING_BYTES: usize = 5;

#[derive(Default)]
pub struct Content {
    lines: Vec<String>,
    pub files: Vec<ReturnedFile>,
    /// Whether it links to a resource that only the server can read.
    pub has_own_link: bool,
}

impl Content {
    pub fn of(result: CallToolResult) -> Self {
        let texts: Vec<&str> = result.content.iter().filter_map(|part| Some(part.as_text()?.text.as_str())).collect();
        let structured = result.structured_content.filter(|value| !is_repeated_in(&texts, value));
        let mut structured = structured.map(|value| value.to_string());
        let mut content = Self::default();
        for part in result.content {
            if let Some(encoded) = content.add(part).filter(|encoded| !encoded.is_empty()) {
                // Some servers repeat every part there, and a model can do nothing with base64.
                let place = format!("\"(file {})\"", content.files.len());
                structured = structured.map(|json| json.replace(&format!("\"{encoded}\""), &place));
            }
        }
        let heading = if content.lines.is_empty() { "" } else { "Structured result:\n" };
        content.lines.extend(structured.map(|json| format!("{heading}{json}")));
        content
    }

    pub fn of_error(message: String) -> Self {
        Self { lines: vec![message], ..Self::default() }
    }

    pub fn text(&self) -> String {
        self.lines.join("\n")
    }

    /// Gives back the base64 of a part that is a file.
    fn add(&mut self, part: ContentBlock) -> Option<String> {
        match part {
            ContentBlock::Text(part) => self.lines.push(part.text),
            ContentBlock::Image(part) => return self.add_file("image", &part.mime_type, part.data),
            ContentBlock::Audio(part) => return self.add_file("audio", &part.mime_type, part.data),
            ContentBlock::ResourceLink(link) => self.add_link(link),
            ContentBlock::Resource(part) => match part.resource {
                ResourceContents::TextResourceContents { uri, text, .. } => {
                    self.lines.push(format!("Resource {uri}\n{text}"));
                }
                ResourceContents::BlobResourceContents { uri, mime_type, blob, .. } => {
                    return self.add_file(&uri, &mime_type.unwrap_or_default(), blob);
                }
                _ => self.lines.push("[a resource of an unknown kind]".to_owned()),
            },
            _ => self.lines.push("[a part of an unknown kind]".to_owned()),
        }
        None
    }

    fn add_file(&mut self, source: &str, media_type: &str, encoded: String) -> Option<String> {
        let Ok(content) = STANDARD_PAD_INDIFFERENT.decode(encoded.replace(['\r', '\n'], "")) else {
            self.lines.push(format!("[{source}: left out, because it is not valid base64]"));
            return None;
        };
        self.files.push(ReturnedFile { name: file_name(source, media_type), content });
        self.lines.push(format!("[file {}: {source}]", self.files.len()));
        Some(encoded)
    }

    fn add_link(&mut self, link: Resource) {
        self.has_own_link |= !link.uri.starts_with("https://") && !link.uri.starts_with("http://");
        let size = link.size.map(|bytes| format!("{bytes} bytes"));
        let about = [link.title.or(Some(link.name)), link.mime_type, size, link.description];
        let about: Vec<String> = about.into_iter().flatten().collect();
        self.lines.push(format!("Link: {} ({})", link.uri, about.join(", ")));
    }
}

/// Whether the text parts say what a structured result says. The Python SDK wraps all but an object in `result`, and
/// gives each item of a list a part of its own.
fn is_repeated_in(texts: &[&str], structured: &Value) -> bool {
    let says =
        |text: &str, value: &Value| value == text || serde_json::from_str(text).is_ok_and(|it: Value| it == *value);
    let is_said = |value: &Value| texts.iter().any(|text| says(text, value));
    let is_listed = |items: &Vec<Value>| {
        !items.is_empty() && items.len() == texts.len() && texts.iter().zip(items).all(|(text, it)| says(text, it))
    };
    let wrapped = structured.as_object().filter(|members| members.len() == 1).and_then(|it| it.get("result"));
    is_said(structured) || wrapped.is_some_and(|value| is_said(value) || value.as_array().is_some_and(is_listed))
}

/// The last step of an address. It gets its media type's ending if it has none, since platforms go by that.
fn file_name(source: &str, media_type: &str) -> String {
    let name = source.split(['?', '#']).next().and_then(|path| path.rsplit('/').next()).unwrap_or_default();
    let name = percent_encoding::percent_decode_str(name).decode_utf8_lossy();
    let media_type = media_type.split(';').next().unwrap_or_default();
    let usual = ENDINGS.iter().find(|(known, _)| *known == media_type).map(|(_, ending)| *ending);
    match usual.or(media_type.split('/').nth(1)).filter(|ending| ending.len() <= MAX_ENDING_BYTES) {
        Some(ending) if !name.contains('.') => format!("{name}.{ending}"),
        _ => name.into_owned(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn content(parts: Value, structured: Value) -> Content {
        Content::of(serde_json::from_value(json!({"content": parts, "structuredContent": structured})).unwrap())
    }

    #[test]
    fn a_structured_result_is_shown_unless_the_text_repeats_it() {
        let text = |text: &str| json!({"type": "text", "text": text});
        for (parts, structured, shown) in [
            (json!([text("{ \"a\": 1 }")]), json!({"a": 1}), "{ \"a\": 1 }"),
            (json!([text("paid")]), json!({"result": "paid"}), "paid"),
            (json!([text("a"), text("2")]), json!({"result": ["a", 2]}), "a\n2"),
            (json!([]), json!({"result": []}), r#"{"result":[]}"#),
            (json!([text("Found 1.")]), json!({"id": 7}), "Found 1.\nStructured result:\n{\"id\":7}"),
        ] {
            assert_eq!(content(parts, structured).text(), shown);
        }
    }

    #[test]
    fn base64_never_reaches_the_text() {
        let image = |data: &str| json!({"type": "image", "mimeType": "image/jpeg", "data": data});
        let content = content(json!([image("aGk"), image("#")]), json!({"data": "aGk"}));
        assert_eq!(content.files, [ReturnedFile { name: "image.jpg".into(), content: b"hi".into() }]);
        assert!(content.text().contains("not valid base64") && content.text().ends_with(r#"{"data":"(file 1)"}"#));
    }

    #[test]
    fn a_file_is_named_after_its_address_and_its_type() {
        assert_eq!(file_name("file:///a/%ED%91%9C.xlsx?v=1", "application/zip"), "표.xlsx");
        assert_eq!(file_name("docs://reports/7", "application/pdf"), "7.pdf");
        assert_eq!(file_name("docs://7", "application/octet-stream"), "7");
    }
}
