//! An agent's sessions by their keys, from its database or its `sessions.json`, and the way to each one's transcript.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::log::Log;
use super::rows;
use crate::commands::config::import::convert::{Note, as_text};
use crate::commands::config::import::database::Database;
use crate::commands::config::import::source::Source;

/// Each entry holds a copy of the agent's list of skills, so the file is far larger than a config.
const MAX_INDEX_BYTES: u64 = 256 << 20;

pub struct Index<'a> {
    pub agent_id: String,
    pub entries: Map<String, Value>,
    store: Store<'a>,
}

/// Where the transcripts are.
enum Store<'a> {
    Folder(PathBuf),
    Database(&'a Database),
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

impl<'a> Index<'a> {
    pub fn read(source: &'a Source, agent_id: &str, not_carried: &mut Vec<Note>) -> Option<Self> {
        let (file, agent_id) = (index_file(source, agent_id), agent_id.to_owned());
        if let Some(database) = source.agent_databases.get(&agent_id) {
            let entries = rows::entries(database, not_carried);
            if !entries.is_empty() {
                not_carried.extend(file.exists().then(|| Note::superseded(file.display())));
                return Some(Self { agent_id, entries, store: Store::Database(database) });
            }
        }
        match file.exists().then(|| entries_in(&file))? {
            Ok(entries) => Some(Self { agent_id, entries, store: Store::Folder(file.parent()?.to_owned()) }),
            Err(error) => {
                not_carried.push(Note::new(file.display(), format!("it can't be read: {error}")));
                None
            }
        }
    }

    /// What the report calls it.
    pub fn name(&self) -> String {
        match self.store {
            Store::Folder(_) => format!("agents/{}/sessions", self.agent_id),
            Store::Database(database) => database.name.clone(),
        }
    }

    /// How many transcripts no entry leads to.
    pub fn ended(&self) -> usize {
        let all = match &self.store {
            Store::Folder(folder) => {
                let files = std::fs::read_dir(folder).into_iter().flatten().flatten();
                files.filter(|file| file.file_name().to_string_lossy().contains(".jsonl")).count()
            }
            Store::Database(database) => rows::count(database),
        };
        all.saturating_sub(self.entries.len())
    }

    /// The id or the file name of an entry's transcript. Only the name is used: the folder may have moved, and no entry
    /// may lead out of it.
    pub fn transcript(&self, entry: &Value, thread: Option<&str>) -> Option<String> {
        let id = entry["sessionId"].as_str().unwrap_or_default();
        let Store::Folder(folder) = &self.store else { return Some(id.to_owned()) };
        let names = [
            entry["sessionFile"].as_str().map(str::to_owned),
            thread.map(|thread| format!("{id}-topic-{thread}.jsonl")),
            Some(format!("{id}.jsonl")),
        ];
        names.into_iter().flatten().map(|name| file_name(&name).to_owned()).find(|name| folder.join(name).is_file())
    }

    pub fn log(&self, transcript: &str) -> Result<Log, String> {
        match &self.store {
            Store::Folder(folder) => {
                Log::read(&folder.join(transcript)).map_err(|error| format!("their files can't be read: {error}"))
            }
            Store::Database(database) => rows::log(database, transcript),
        }
    }

    /// The key of the entry that has this file.
    pub fn key_of(&self, file: &str) -> Option<&str> {
        let is_its = |entry: &Value| entry["sessionId"].as_str().is_some_and(|id| file_name(file).starts_with(id));
        self.entries.iter().find(|(_, entry)| is_its(entry)).map(|(key, _)| key.as_str())
    }
}

fn index_file(source: &Source, agent_id: &str) -> PathBuf {
    let written = source.config.get("session").and_then(|session| session["store"].as_str());
    match written.filter(|path| path.contains("{agentId}")) {
        Some(path) => source.locate(&path.replace("{agentId}", agent_id), |_| None).components().collect(),
        None => source.folder.join("agents").join(agent_id).join("sessions/sessions.json"),
    }
}

fn entries_in(file: &Path) -> io::Result<Map<String, Value>> {
    let mut text = String::new();
    File::open(file)?.take(MAX_INDEX_BYTES).read_to_string(&mut text)?;
    Ok(serde_json::from_str(text.trim_start_matches('\u{feff}'))?)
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

    /// The agent that a key names.
    pub fn agent(key: &str) -> Option<&str> {
        key.strip_prefix("agent:")?.split(':').next()
    }

    pub fn thread(&self) -> Option<&'a str> {
        match *self {
            Self::Main { thread } | Self::Private { thread, .. } | Self::Room { thread, .. } => thread,
            Self::Other => None,
        }
    }
}
