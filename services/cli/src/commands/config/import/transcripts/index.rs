//! An agent's `sessions.json`, which names the file of each conversation under its session key.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use crate::commands::config::import::convert::as_text;
use crate::commands::config::import::source::Source;

/// Each entry holds a copy of the agent's list of skills, so the file is far larger than a config.
const MAX_INDEX_BYTES: u64 = 256 << 20;

pub struct Index {
    pub agent_id: String,
    pub folder: PathBuf,
    pub entries: Map<String, Value>,
}

/// What a session key says of its conversation.
#[derive(Debug, PartialEq, Eq)]
pub enum Key<'a> {
    /// Under OpenClaw's default `dmScope`, everybody who writes in private shares it.
    Main {
        thread: Option<&'a str>,
    },
    /// `peer` is an id, or a name in `identityLinks`.
    Private {
        channel: Option<&'a str>,
        account: Option<&'a str>,
        peer: &'a str,
        thread: Option<&'a str>,
    },
    Room {
        channel: &'a str,
        id: &'a str,
        thread: Option<&'a str>,
    },
    /// A job's, a sub-agent's, a hook's or an API caller's.
    Other,
}

impl Index {
    pub fn file(source: &Source, agent_id: &str) -> PathBuf {
        let written = source.config.get("session").and_then(|session| session["store"].as_str());
        match written.filter(|path| path.contains("{agentId}")) {
            Some(path) => source.locate(&path.replace("{agentId}", agent_id), |_| None).components().collect(),
            None => source.folder.join("agents").join(agent_id).join("sessions/sessions.json"),
        }
    }

    pub fn read(file: &Path, agent_id: &str) -> io::Result<Self> {
        let mut text = String::new();
        File::open(file)?.take(MAX_INDEX_BYTES).read_to_string(&mut text)?;
        let entries = serde_json::from_str(text.trim_start_matches('\u{feff}'))?;
        Ok(Self { agent_id: agent_id.to_owned(), folder: file.parent().unwrap_or(file).to_owned(), entries })
    }

    /// Only the name of an entry's file is used: the folder may have moved, and no entry may lead out of it.
    pub fn transcript(&self, entry: &Value, thread: Option<&str>) -> Option<PathBuf> {
        let id = entry["sessionId"].as_str().unwrap_or_default();
        let names = [
            entry["sessionFile"].as_str().map(str::to_owned),
            thread.map(|thread| format!("{id}-topic-{thread}.jsonl")),
            Some(format!("{id}.jsonl")),
        ];
        names.into_iter().flatten().map(|name| self.folder.join(file_name(&name))).find(|path| path.is_file())
    }

    /// The key of the entry that has this file.
    pub fn key_of(&self, file: &str) -> Option<&str> {
        let is_its = |entry: &Value| entry["sessionId"].as_str().is_some_and(|id| file_name(file).starts_with(id));
        self.entries.iter().find(|(_, entry)| is_its(entry)).map(|(key, _)| key.as_str())
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// Where a session's last message came from: its `channel`, `accountId` or `threadId`.
pub fn last(entry: &Value, key: &str) -> Option<String> {
    let flat = format!("last{}{}", key.get(..1)?.to_uppercase(), key.get(1..)?);
    let origin = if key == "channel" { "provider" } else { key };
    let places = [&entry["deliveryContext"][key], &entry[flat], &entry["origin"][origin], &entry[key]];
    places.into_iter().find_map(as_text).map(|text| text.to_lowercase())
}

impl<'a> Key<'a> {
    /// `main` is the source's `session.mainKey`.
    pub fn parse(key: &'a str, main: &str) -> Self {
        let parts: Vec<&str> = key.split(':').skip(if key.starts_with("agent:") { 2 } else { 0 }).collect();
        let split = parts.iter().position(|part| ["thread", "topic"].contains(part));
        let thread = split.and(parts.last().copied());
        let is_direct = |word: &str| ["direct", "dm"].contains(&word);
        match parts[..split.unwrap_or(parts.len())] {
            [only] if only == main || only == "main" => Self::Main { thread },
            [word, peer] if is_direct(word) => Self::Private { channel: None, account: None, peer, thread },
            [channel, word, peer] if is_direct(word) => {
                Self::Private { channel: Some(channel), account: None, peer, thread }
            }
            [channel, account, word, peer] if is_direct(word) => {
                Self::Private { channel: Some(channel), account: Some(account), peer, thread }
            }
            [channel, "group" | "channel", id] => Self::Room { channel, id, thread },
            _ => Self::Other,
        }
    }

    pub fn thread(&self) -> Option<&'a str> {
        match *self {
            Self::Main { thread } | Self::Private { thread, .. } | Self::Room { thread, .. } => thread,
            Self::Other => None,
        }
    }
}
