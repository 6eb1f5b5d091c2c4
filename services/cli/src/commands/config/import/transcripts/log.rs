//! One session's transcript: JSON lines that form a tree, of which one branch was in use.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use jiff::Timestamp;
use serde_json::Value;

/// Of a longer transcript, only the end is read.
pub const MAX_LOG_BYTES: u64 = 32 << 20;

#[derive(Default)]
pub struct Log {
    /// The file of the session that this one was forked from.
    pub parent_file: Option<String>,
    pub rounds: Vec<Round>,
    /// What the latest compaction wrote.
    pub summary: String,
    /// How many messages came before its last reset.
    pub cleared_messages: usize,
    pub damaged_lines: usize,
    pub is_cut: bool,
}

/// A message to the agent, and all that followed before the next.
pub struct Round {
    pub id: Option<String>,
    /// The `message` of its entry.
    pub question: Value,
    /// What later versions say of its sender, in an entry of its own.
    pub context: String,
    /// The messages of the agent and of its tools.
    pub answers: Vec<Value>,
    pub start: Option<Timestamp>,
    pub end: Option<Timestamp>,
    pub is_summarized: bool,
}

impl Log {
    pub fn read(path: &Path) -> io::Result<Self> {
        let (mut file, mut bytes) = (File::open(path)?, Vec::new());
        let skipped = file.metadata()?.len().saturating_sub(MAX_LOG_BYTES);
        file.seek(SeekFrom::Start(skipped))?;
        file.take(MAX_LOG_BYTES).read_to_end(&mut bytes)?;
        let text = String::from_utf8_lossy(&bytes);
        let whole_lines = if skipped > 0 { text.split_once('\n').unwrap_or_default().1 } else { &text };
        let lines = whole_lines.trim_start_matches('\u{feff}').split(['\n', '\r']);
        Ok(Self { is_cut: skipped > 0, ..Self::parse(lines.filter(|line| !line.trim().is_empty())) })
    }

    pub fn parse<'a>(lines: impl Iterator<Item = &'a str>) -> Self {
        let (mut log, mut entries) = (Self::default(), Vec::new());
        for line in lines {
            match serde_json::from_str::<Value>(line).ok().filter(|entry| entry["type"].is_string()) {
                Some(header) if header["type"] == "session" => {
                    log.parent_file = header["parentSession"].as_str().map(str::to_owned);
                }
                Some(entry) => entries.push(entry),
                None => log.damaged_lines += 1,
            }
        }
        let mut branch = branch(entries);
        // Later versions begin a conversation anew within its transcript.
        if let Some(at) = branch.iter().rposition(|entry| entry["type"] == "reset") {
            let kept = first_kept(&branch, at);
            branch[kept..at].iter_mut().filter(|entry| entry["type"] == "compaction").for_each(|it| *it = Value::Null);
            log.cleared_messages = branch.drain(..kept).filter(|entry| entry["message"]["role"] == "user").count();
        }
        let compaction = branch.iter().rposition(|entry| entry["type"] == "compaction");
        let first_kept = compaction.map_or(0, |at| {
            log.summary = branch[at]["summary"].as_str().unwrap_or_default().to_owned();
            first_kept(&branch, at)
        });
        for (position, entry) in branch.into_iter().enumerate() {
            log.add(entry, position < first_kept);
        }
        log
    }

    fn add(&mut self, mut entry: Value, is_summarized: bool) {
        let end = time(&entry["timestamp"]).or_else(|| time(&entry["message"]["timestamp"]));
        let message = if entry["type"] == "message" { entry["message"].take() } else { Value::Null };
        if message["role"] == "user" {
            let (id, context, answers) = (entry["id"].as_str().map(str::to_owned), String::new(), Vec::new());
            self.rounds.push(Round { id, question: message, context, answers, start: end, end, is_summarized });
            return;
        }
        let Some(round) = self.rounds.last_mut() else { return };
        if !message.is_null() {
            round.answers.push(message);
            (round.end, round.is_summarized) = (end.or(round.end), is_summarized);
        } else if entry["customType"] == "openclaw.runtime-context" && round.answers.is_empty() {
            round.context = text_of(&entry);
        }
    }
}

/// Where the entries begin that the compaction or reset at `at` left in view.
fn first_kept(branch: &[Value], at: usize) -> usize {
    let id = &branch[at]["firstKeptEntryId"];
    branch[..at].iter().position(|entry| !id.is_null() && entry["id"] == *id).unwrap_or(at)
}

/// The entries from the root to the tip. The tip is the last entry that was not written on the side, and a `leaf` entry
/// moves it. An entry whose parent is not known follows the tip, as all do in the oldest files.
fn branch(entries: Vec<Value>) -> Vec<Value> {
    let (mut positions, mut parents) = (HashMap::new(), Vec::new());
    let (mut tip, mut written_last) = (None, None);
    for (position, entry) in entries.iter().enumerate() {
        let is_leaf = entry["type"] == "leaf";
        let parent = match is_leaf {
            true => entry["targetId"].as_str(),
            false => entry["parentId"].as_str().filter(|id| Some(*id) != written_last),
        };
        let is_rewound_to_start = is_leaf && parent.is_none();
        parents.push(parent.and_then(|id| positions.get(id).copied()).or(tip).filter(|_| !is_rewound_to_start));
        // Nothing leads back past a reset.
        if entry["type"] == "reset" {
            positions.clear();
        }
        positions.extend(entry["id"].as_str().map(|id| (id, position)));
        written_last = entry[if is_leaf { "appendParentId" } else { "id" }].as_str();
        if is_leaf || entry["appendMode"] != "side" {
            tip = Some(position);
        }
    }
    let mut is_on_it = vec![false; entries.len()];
    std::iter::successors(tip, |&at| parents[at]).for_each(|at| is_on_it[at] = true);
    entries.into_iter().zip(is_on_it).filter_map(|(entry, is_on_it)| is_on_it.then_some(entry)).collect()
}

/// A time, written in ISO 8601 or in milliseconds.
pub fn time(written: &Value) -> Option<Timestamp> {
    match written {
        Value::String(text) => text.parse().ok(),
        number => Timestamp::from_millisecond(number.as_i64()?).ok(),
    }
}

/// The text of a message. Reasoning is left out, and a picture leaves a remark.
pub fn text_of(message: &Value) -> String {
    let Some(blocks) = message["content"].as_array() else {
        return message["content"].as_str().unwrap_or_default().to_owned();
    };
    let texts = blocks.iter().filter_map(|block| match block["type"].as_str()? {
        "text" => block["text"].as_str(),
        "image" => Some("[a picture, which was not imported]"),
        _ => None,
    });
    texts.collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_branch_in_use_is_read_and_a_bad_line_is_counted() {
        let said = |id: &str, parent: &str| {
            json!({"type": "message", "id": id, "parentId": parent, "message": {"role": "user", "content": id}})
                .to_string()
        };
        let compaction =
            json!({"type": "compaction", "id": "d", "parentId": "c", "summary": "S", "firstKeptEntryId": "c"});
        let lines =
            [said("a", ""), said("b", "a"), said("c", "a"), compaction.to_string(), said("e", "e"), "{\"ty".into()];
        let log = Log::parse(lines.iter().map(String::as_str));
        let rounds: Vec<_> = log.rounds.iter().map(|round| (text_of(&round.question), round.is_summarized)).collect();
        assert_eq!(rounds, [("a".to_owned(), true), ("c".to_owned(), false), ("e".to_owned(), false)]);
        assert_eq!((log.summary.as_str(), log.damaged_lines), ("S", 1));
    }
}
