//! Writes JSON5 as a person would: bare keys, and short values on one line.

use serde_json::Value;

const WIDTH: usize = 100;

pub fn write(value: &Value) -> String {
    spread(value, "")
}

/// One key of the outermost object, under these lines of comment.
pub fn member(comments: &[impl AsRef<str>], name: &str, value: &Value) -> String {
    let comments = comments.iter().map(|line| format!("  // {}\n", guildhall_text::one_line(line.as_ref())));
    format!("{}  {}: {},\n", comments.collect::<String>(), key(name), spread(value, "  "))
}

fn spread(value: &Value, indent: &str) -> String {
    let (line, deeper) = (inline(value), format!("{indent}  "));
    let (open, members, close): (_, Vec<_>, _) = match value {
        _ if !indent.is_empty() && indent.len() + line.len() <= WIDTH => return line,
        Value::Array(entries) if entries.iter().all(Value::is_string) => {
            ('[', rows(entries, WIDTH - deeper.len().min(WIDTH)), ']')
        }
        Value::Array(entries) => ('[', entries.iter().map(|entry| spread(entry, &deeper)).collect(), ']'),
        Value::Object(members) => {
            ('{', members.iter().map(|(name, it)| format!("{}: {}", key(name), spread(it, &deeper))).collect(), '}')
        }
        _ => return line,
    };
    let body: String = members.iter().map(|member| format!("{deeper}{member},\n")).collect();
    format!("{open}\n{body}{indent}{close}")
}

/// As many entries to a row as fit.
fn rows(entries: &[Value], width: usize) -> Vec<String> {
    let mut rows: Vec<String> = Vec::new();
    for entry in entries.iter().map(inline) {
        match rows.last_mut().filter(|row| row.len() + entry.len() + ", ,".len() <= width) {
            Some(row) => row.extend([", ", &entry]),
            None => rows.push(entry),
        }
    }
    rows
}

fn inline(value: &Value) -> String {
    match value {
        Value::Array(entries) => format!("[{}]", entries.iter().map(inline).collect::<Vec<_>>().join(", ")),
        Value::Object(members) if !members.is_empty() => {
            let members: Vec<_> = members.iter().map(|(name, it)| format!("{}: {}", key(name), inline(it))).collect();
            format!("{{ {} }}", members.join(", "))
        }
        other => other.to_string(),
    }
}

fn key(name: &str) -> String {
    let is_word = name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric())
        && !matches!(name, "true" | "false" | "null" | "Infinity" | "NaN");
    if is_word { name.to_owned() } else { Value::from(name).to_string() }
}
