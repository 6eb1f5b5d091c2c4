//! The YAML or TOML block at the top of an article.

use std::collections::BTreeMap;
use std::ops::Range;

use guildhall_text::first_bytes;
use jiff::civil::Date;
use yaml_serde::{Mapping, Value};

use super::date::{self, DateFault};
use super::text::{BYTE_ORDER_MARK, excerpt, lines};

/// YAML parsers slow down sharply on deep nesting, and real frontmatter is far smaller.
pub const MAX_FRONTMATTER_KIB: usize = 8;

#[derive(Debug, Default)]
pub struct Frontmatter {
    pub syntax: Syntax,
    /// The title, the tags and the summary, as one text.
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
    Unclosed(Syntax),
    TooLong,
    NoFields,
    Invalid { syntax: Syntax, line: usize, cause: String },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Syntax {
    #[default]
    Yaml,
    Toml,
}

impl Syntax {
    pub fn name(self) -> &'static str {
        match self {
            Self::Yaml => "YAML",
            Self::Toml => "TOML",
        }
    }

    /// The line that sets a date.
    pub fn field(self, key: &str, day: Date) -> String {
        match self {
            Self::Yaml => format!("{key}: {day}"),
            Self::Toml => format!("{key} = {day}"),
        }
    }

    /// The line above and below the block.
    pub fn fence(self) -> &'static str {
        match self {
            Self::Yaml => "---",
            Self::Toml => "+++",
        }
    }
}

/// What stands between the fences.
pub struct Block {
    pub syntax: Syntax,
    pub range: Range<usize>,
}

/// Where the parts of a file lie, in bytes.
pub struct Layout {
    pub block: Result<Block, Fault>,
    pub body: usize,
}

/// Finds the block between `---` or `+++` lines. Blank lines may come before it.
pub fn locate(text: &str) -> Layout {
    let mut lines = lines(text)
        .map(|(at, line)| (at, line.len(), line.trim_start_matches(BYTE_ORDER_MARK).trim_end()))
        .skip_while(|(.., line)| line.is_empty());
    let opening = lines.next().and_then(|(at, length, line)| {
        Some((at + length, [Syntax::Yaml, Syntax::Toml].into_iter().find(|syntax| syntax.fence() == line.trim())?))
    });
    let Some((start, syntax)) = opening else { return Layout { block: Err(Fault::Missing), body: 0 } };
    match lines.find(|(.., line)| *line == syntax.fence() || *line == "..." && syntax == Syntax::Yaml) {
        Some((close, length, _)) => Layout { block: Ok(Block { syntax, range: start..close }), body: close + length },
        None => Layout { block: Err(Fault::Unclosed(syntax)), body: 0 },
    }
}

/// Reads the fields that the rubric looks at, whatever the case of their keys.
pub fn parse(text: &str, Block { syntax, range }: &Block) -> Result<Frontmatter, Fault> {
    if range.len() > MAX_FRONTMATTER_KIB * 1024 {
        return Err(Fault::TooLong);
    }
    // Padded, so that the parser's line numbers are the file's.
    let source = "\n".repeat(text[..range.start].matches('\n').count()) + &text[range.clone()];
    let read = match syntax {
        Syntax::Yaml => guildhall_bounds::yaml::from_str(&source)
            .map_err(|error| (error.location().map_or(1, |at| at.line()), error.to_string())),
        Syntax::Toml => read_toml(&source),
    };
    let fields = match read {
        Ok(Value::Mapping(fields)) if !fields.is_empty() => fields,
        Ok(_) => return Err(Fault::NoFields),
        Err((line, cause)) => return Err(Fault::Invalid { syntax: *syntax, line, cause: excerpt(&cause, 160) }),
    };
    let date_field = |key| {
        let written = field(&fields, key)?;
        let is_key = |line: &str| line.split([':', '=']).next().is_some_and(|k| is_same_key(k, key));
        let line = source.lines().position(is_key).unwrap_or(0) + 1;
        Some(DateField { line, day: date::parse(&written), written: excerpt(&written, 30) })
    };
    let topic: Vec<String> =
        ["title", "tags", "excerpt", "description", "summary"].iter().filter_map(|k| field(&fields, k)).collect();
    Ok(Frontmatter {
        syntax: *syntax,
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

/// The fields in YAML's form, or the line and cause of a fault.
fn read_toml(source: &str) -> Result<Value, (usize, String)> {
    let mut table: toml::Table = source.parse().map_err(|error: toml::de::Error| {
        let before = first_bytes(source, error.span().map_or(0, |span| span.start));
        (before.matches('\n').count() + 1, error.message().to_owned())
    })?;
    // Hugo and Zola keep the author and the tags in these tables.
    for name in ["params", "extra", "taxonomies"] {
        for (key, value) in table.get(name).and_then(toml::Value::as_table).cloned().unwrap_or_default() {
            table.entry(key).or_insert(value);
        }
    }
    Ok(as_yaml(toml::Value::Table(table)))
}

/// The parser has bounded the depth.
fn as_yaml(value: toml::Value) -> Value {
    match value {
        toml::Value::String(text) => text.into(),
        toml::Value::Integer(number) => number.into(),
        toml::Value::Float(number) => number.into(),
        toml::Value::Boolean(truth) => truth.into(),
        toml::Value::Datetime(time) => time.to_string().into(),
        toml::Value::Array(items) => Value::Sequence(items.into_iter().map(as_yaml).collect()),
        toml::Value::Table(table) => Value::Mapping(table.into_iter().map(|(k, v)| (k.into(), as_yaml(v))).collect()),
    }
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
