//! What a submitting message holds besides its files: an id, a JSON header, and maybe the text itself.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use crate::rules::Refusal;
use crate::wording::Say;

const FENCE: &str = "```";
/// Bare text that is shorter than this, and has no frontmatter or heading, is a remark.
const SHORTEST_BARE_TEXT: usize = 200;

#[derive(Debug, Default, PartialEq)]
pub struct Envelope {
    pub id: Option<String>,
    /// The header's plain values, by key in lower case.
    pub header: BTreeMap<String, String>,
    pub changes: Vec<String>,
    pub text: Option<String>,
}

pub fn open(message: &str) -> Result<Envelope, Refusal> {
    let mut envelope = Envelope::default();
    let mut rest = message.trim_start();
    let (first, after) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
    if first.to_uppercase().starts_with("SUB-") {
        (envelope.id, rest) = (Some(first.into()), after.trim_start());
    }
    let unfenced = rest.strip_prefix(FENCE).map(|inner| inner.trim_start_matches("json").trim_start());
    if let Some(json) = [unfenced, Some(rest)].into_iter().flatten().find(|json| json.starts_with('{')) {
        let mut values = serde_json::Deserializer::from_str(json).into_iter::<Map<String, Value>>();
        let header = values.next().transpose().map_err(|error| Say::BadHeader.with("cause", error))?;
        envelope.read_header(header.unwrap_or_default());
        rest = json[values.byte_offset()..].trim_start();
        rest = rest.strip_prefix(FENCE).filter(|_| unfenced.is_some()).unwrap_or(rest).trim_start();
    }
    envelope.text = body(rest).or(envelope.header.remove("content"));
    Ok(envelope)
}

impl Envelope {
    fn read_header(&mut self, header: Map<String, Value>) {
        let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        for (key, value) in header {
            match (key.to_lowercase().as_str(), &value) {
                (_, Value::Null) => {}
                ("submissionid", id) => self.id = Some(plain(id)),
                ("changes", Value::Array(changes)) => self.changes = changes.iter().map(plain).collect(),
                ("changes", change) => self.changes = vec![plain(change)],
                (key, value) => drop(self.header.insert(key.into(), plain(value))),
            }
        }
    }
}

/// A block runs to the last fence, since an article may hold code blocks of its own.
fn body(text: &str) -> Option<String> {
    let starts_article = |text: &str| ["---", "+++", "# "].iter().any(|start| text.starts_with(start));
    let Some(at) =
        text.find(FENCE).filter(|&at| !starts_article(text) && text[..at].chars().count() < SHORTEST_BARE_TEXT)
    else {
        return (starts_article(text) || text.chars().count() >= SHORTEST_BARE_TEXT).then(|| text.into());
    };
    let inner = text[at..].trim_start_matches('`');
    let inner = inner.rfind(FENCE).map_or(inner, |end| inner[..end].trim_end_matches('`'));
    let is_language = |line: &str| line.trim().chars().all(|c| c.is_ascii_alphanumeric());
    Some(inner.split_once('\n').filter(|(first, _)| is_language(first)).map_or(inner, |(_, rest)| rest).into())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn the_text_is_found_however_it_is_wrapped() {
        let text = "---\ntitle: a\n---\nText\n```sh\nls\n```\n";
        for message in [
            text.to_owned(),
            format!("````md\n{text}````\nThanks!"),
            format!("```{text}```"),
            format!(" {{\"title\": \"a\"}}\n```markdown\n{text}```"),
            format!("```json\n{{}}\n```\n```\n{text}```"),
            serde_json::json!({"content": text}).to_string(),
        ] {
            assert_eq!(open(&message).unwrap().text.as_deref(), Some(text), "{message}");
        }
    }

    #[test]
    fn a_resubmission_names_its_submission_either_way() {
        assert_eq!(open(" sub-2 thanks").unwrap(), Envelope { id: Some("sub-2".into()), ..Envelope::default() });
        let envelope = open(r#"{"submissionId": "SUB-002", "changes": ["a table"]}"#).unwrap();
        assert_eq!((envelope.id.as_deref(), envelope.changes), (Some("SUB-002"), vec!["a table".to_owned()]));
    }

    #[test]
    fn broken_json_is_named() {
        assert_eq!(open("{\"title\": }").unwrap_err().say, Say::BadHeader);
    }

    proptest! {
        #[test]
        fn an_article_comes_out_whole(
            text in "# (가|a|\n|```|\\{|\\}|\"|SUB-1|---){0,12}\n", id in "(SUB-007[ \n])?", header in "(\\{\"a\": 1\\}\n)?",
        ) {
            for wrapped in [text.clone(), format!("```md\n{text}```")] {
                let envelope = open(&format!("{id}{header}{wrapped}")).unwrap();
                prop_assert_eq!(envelope.text.as_ref(), Some(&text));
                prop_assert_eq!((envelope.id.is_none(), envelope.header.is_empty()), (id.is_empty(), header.is_empty()));
            }
        }
    }

    #[test]
    fn fuzz_submissions() {
        guildhall_fuzz::fuzz(
            &["SUB-7 ```json\n{\"changes\": [\"a\"], \"n\": 1}\n```\n```md\n---\n# 글\n```"],
            |text| {
                assert!(open(text).ok().and_then(|it| it.text).unwrap_or_default().len() <= 2 * text.len());
            },
        );
    }
}
