//! The YAML block at the top of an article.

use std::collections::BTreeMap;
use std::ops::Range;

use jiff::civil::Date;
use yaml_serde::{Mapping, Value};

use super::date::{self, DateFault};
use super::text::{BYTE_ORDER_MARK, excerpt, lines};

/// YAML parsers slow down sharply on deep nesting, and real frontmatter is far smaller.
pub const MAX_FRONTMATTER_KIB: usize = 8;

#[derive(Debug, Default)]
pub struct Frontmatter {
    /// The title and the tags, as one text.
    pub topic: String,
    pub has_creator: bool,
    pub date: Option<DateField>,
    pub updated: Option<DateField>,
    /// Every value as text, by its key in lower case.
    pub values: BTreeMap<String, String>,
    pub tags: Vec<String>,
}

#[derive(Debug)]
pub struct DateField {
    pub line: usize,
    pub written: String,
    pub day: Result<Date, DateFault>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    Missing,
    Unclosed,
    TooLong,
    NoFields,
    Syntax { line: usize, cause: String },
}

/// Where the parts of a file lie, in bytes.
pub struct Layout {
    pub yaml: Result<Range<usize>, Fault>,
    pub body: usize,
}

/// Finds the block between `---` lines. Blank lines may come before it.
pub fn locate(text: &str) -> Layout {
    let mut lines = lines(text)
        .map(|(at, line)| (at, line.len(), line.trim_start_matches(BYTE_ORDER_MARK).trim_end()))
        .skip_while(|(.., line)| line.is_empty());
    let Some((open, open_length, _)) = lines.next().filter(|(.., line)| line.trim() == "---") else {
        return Layout { yaml: Err(Fault::Missing), body: 0 };
    };
    match lines.find(|(.., line)| matches!(*line, "---" | "...")) {
        Some((close, length, _)) => Layout { yaml: Ok(open + open_length..close), body: close + length },
        None => Layout { yaml: Err(Fault::Unclosed), body: 0 },
    }
}

/// Reads the fields that the rubric looks at, whatever the case of their keys.
pub fn parse(text: &str, yaml: Range<usize>) -> Result<Frontmatter, Fault> {
    if yaml.len() > MAX_FRONTMATTER_KIB * 1024 {
        return Err(Fault::TooLong);
    }
    // Padded, so that the parser's line numbers are the file's.
    let yaml = "\n".repeat(text[..yaml.start].matches('\n').count()) + &text[yaml];
    let fields = match guildhall_bounds::yaml::from_str(&yaml) {
        Ok(Value::Mapping(fields)) if !fields.is_empty() => fields,
        Ok(_) => return Err(Fault::NoFields),
        Err(error) => {
            let line = error.location().map_or(1, |at| at.line());
            return Err(Fault::Syntax { line, cause: excerpt(&error.to_string(), 160) });
        }
    };
    let date_field = |key| {
        let written = field(&fields, key)?;
        let is_key = |line: &str| line.split(':').next().is_some_and(|k| is_same_key(k, key));
        let line = yaml.lines().position(is_key).unwrap_or(0) + 1;
        Some(DateField { line, day: date::parse(&written), written: excerpt(&written, 30) })
    };
    let topic: Vec<String> = ["title", "tags"].iter().filter_map(|k| field(&fields, k)).collect();
    Ok(Frontmatter {
        topic: topic.join(" "),
        has_creator: ["creator", "author", "authors"].iter().any(|k| field(&fields, k).is_some()),
        date: date_field("date"),
        updated: date_field("updated"),
        values: (fields.iter())
            .filter_map(|(key, value)| Some((key.as_str()?.trim().to_lowercase(), flatten(value).trim().to_owned())))
            .filter(|(_, value)| !value.is_empty())
            .collect(),
        tags: tags(&fields),
    })
}

/// Tags are written as a list, or as one value with commas.
fn tags(fields: &Mapping) -> Vec<String> {
    let written = fields.iter().find(|(key, _)| key.as_str().is_some_and(|key| is_same_key(key, "tags")));
    let tags = match written {
        Some((_, Value::Sequence(items))) => items.iter().map(flatten).collect(),
        Some((_, value)) => flatten(value).split(',').map(str::to_owned).collect(),
        None => Vec::new(),
    };
    tags.iter().map(|tag| tag.trim().to_owned()).filter(|tag| !tag.is_empty()).collect()
}

fn is_same_key(written: &str, key: &str) -> bool {
    written.trim().eq_ignore_ascii_case(key)
}

fn field(fields: &Mapping, key: &str) -> Option<String> {
    fields
        .iter()
        .filter(|(written, _)| written.as_str().is_some_and(|written| is_same_key(written, key)))
        .map(|(_, value)| flatten(value))
        .find(|text| !text.trim().is_empty())
}

fn flatten(value: &Value) -> String {
    match value {
        Value::Null | Value::Bool(_) => String::new(),
        Value::Number(number) => number.to_string(),
        Value::String(text) => text.clone(),
        Value::Sequence(items) => items.iter().map(flatten).collect::<Vec<_>>().join(" "),
        Value::Mapping(fields) => fields.values().map(flatten).collect::<Vec<_>>().join(" "),
        Value::Tagged(tagged) => flatten(&tagged.value),
    }
}
