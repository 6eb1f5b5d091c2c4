//! The conversations in each agent's database or `sessions` folder, each with the person or room whose it is.

mod exchange;
mod index;
mod log;
mod message;
mod places;
mod rows;

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use guildhall_config::{Config, Document};
use guildhall_domain::PersonId;
use guildhall_proto::common::Event;
use guildhall_proto::router::{ImportedConversation, ImportedConversations, Pairing};
use guildhall_proto::stamp;
use guildhall_text::truncate_bytes;
use prost::Message as _;
use serde_json::Value;

use self::exchange::Wording;
use self::index::Index;
pub use self::index::Key;
use self::log::Log;
use self::message::{Kind, Message};
use self::places::Places;
use super::convert::Note;
use super::source::Source;

const MAX_CONVERSATIONS: usize = 5_000;
const MAX_ROUNDS: usize = 1_000;
const MAX_SUMMARY_BYTES: usize = 32_000;
/// Redis holds all of it until the conversations have gone idle.
const MAX_TOTAL_BYTES: usize = 64 << 20;

pub struct Origin<'a> {
    pub source: &'a Source,
    pub document: &'a Document,
    /// The config with the owners that the patch proposes.
    pub with_owners: Config,
    pub pairings: &'a [Pairing],
    pub secrets: &'a [String],
}

struct Reader<'a> {
    origin: &'a Origin<'a>,
    places: Places<'a>,
    /// How many of what were left behind, and why, by where they are.
    left: BTreeMap<(String, &'static str, String), usize>,
    /// The transcripts that have been read, each after its agent.
    seen: HashSet<(String, String)>,
}

/// Reads the latest conversations first, so that a limit leaves out the oldest.
pub fn read(origin: &Origin, not_carried: &mut Vec<Note>) -> ImportedConversations {
    let indexes = indexes(origin, not_carried);
    let mut sessions: Vec<_> =
        indexes.iter().flat_map(|index| index.entries.iter().map(move |it| (index, it))).collect();
    sessions.sort_by_key(|(_, (_, entry))| Reverse(log::time(&entry["updatedAt"])));
    let mut reader = Reader { origin, places: Places::new(origin), left: BTreeMap::new(), seen: HashSet::new() };
    let (mut conversations, mut bytes) = (Vec::new(), 0);
    for (index, (key, entry)) in sessions {
        let is_full = conversations.len() >= MAX_CONVERSATIONS || bytes >= MAX_TOTAL_BYTES;
        let read = if is_full {
            Err("an import takes the latest 5,000, up to 64 MiB".to_owned())
        } else {
            reader.session(index, key, entry)
        };
        match read {
            Ok(found) => {
                bytes += found.iter().map(ImportedConversation::encoded_len).sum::<usize>();
                conversations.extend(found);
            }
            Err(why) => reader.leave(index, 1, "sessions", &why),
        }
    }
    for index in &indexes {
        reader.leave(index, index.ended(), "transcripts", "they had ended");
    }
    for ((path, what, why), count) in reader.left {
        not_carried.push(Note::new(path, format!("{count} of its {what}: {why}")));
    }
    ImportedConversations { conversations }
}

fn indexes<'a>(origin: &Origin<'a>, not_carried: &mut Vec<Note>) -> Vec<Index<'a>> {
    let (source, config) = (origin.source, &origin.with_owners);
    for folder in std::fs::read_dir(source.folder.join("agents")).into_iter().flatten().flatten() {
        let id = folder.file_name().to_string_lossy().into_owned();
        let has_sessions = folder.path().join("sessions").is_dir() || source.agent_databases.contains_key(&id);
        if has_sessions && config.agent(&id).is_none() {
            not_carried.push(Note::new(format!("agents/{id}"), "the config has no such agent"));
        }
    }
    config.agents.list.iter().filter_map(|agent| Index::read(source, &agent.id, not_carried)).collect()
}

impl Reader<'_> {
    fn leave(&mut self, index: &Index, count: usize, what: &'static str, why: &str) {
        if count > 0 {
            *self.left.entry((index.name(), what, why.to_owned())).or_default() += count;
        }
    }

    /// A session that several people shared becomes a conversation for each.
    fn session(&mut self, index: &Index, key: &str, entry: &Value) -> Result<Vec<ImportedConversation>, String> {
        if Key::agent(key).is_some_and(|agent| !agent.eq_ignore_ascii_case(&index.agent_id)) {
            return Err("their keys name another agent".to_owned());
        }
        let main = self.origin.source.config.get("session").and_then(|session| session["mainKey"].as_str());
        let key = Key::parse(key, main.unwrap_or("main"));
        if key == Key::Other {
            return Err("they are those of jobs, sub-agents, hooks, the web page or API callers".to_owned());
        }
        let transcript = index.transcript(entry, key.thread()).ok_or("their files are missing")?;
        if !self.seen.insert((index.agent_id.clone(), transcript.clone())) {
            return Err("their transcripts are also a later session's".to_owned());
        }
        let mut log = index.log(&transcript)?;
        self.leave(index, log.damaged_lines, "lines", "they are damaged");
        self.leave(index, log.cleared_messages, "messages", "their conversation was reset after them");
        self.leave(index, usize::from(log.is_cut), "transcripts", "only the last 32 MiB of each were read");
        if log.rounds.is_empty() {
            return Err("they hold no messages".to_owned());
        }
        let excess = log.rounds.drain(..log.rounds.len().saturating_sub(MAX_ROUNDS)).count();
        self.leave(index, excess, "messages", "a conversation keeps its last 1,000");

        let is_room = matches!(key, Key::Room { .. });
        let messages: Vec<Message> =
            log.rounds.iter().map(|round| Message::parse(&round.question, &round.context, is_room)).collect();
        let private = |person: &PersonId| self.places.private(&index.agent_id, person, &key, entry);
        let (places, is_shared): (Vec<Option<Event>>, bool) = match key {
            Key::Private { channel, peer, .. } => {
                let person =
                    self.places.person(channel, peer, entry).ok_or("their person is on no supported platform")?;
                (vec![Some(private(&person)); messages.len()], false)
            }
            Key::Main { .. } => {
                let (writers, is_shared) = self.places.writers(&messages, entry);
                (writers.iter().map(|writer| writer.as_ref().map(private)).collect(), is_shared)
            }
            _ => (vec![Some(self.places.room(index, &key, entry, log.parent_file.as_deref())?); messages.len()], false),
        };
        Ok(self.conversations(index, entry, &log, messages.into_iter().zip(places).collect(), is_shared))
    }

    fn conversations(
        &mut self,
        index: &Index,
        entry: &Value,
        log: &Log,
        messages: Vec<(Message, Option<Event>)>,
        is_shared: bool,
    ) -> Vec<ImportedConversation> {
        let origin = self.origin;
        let wording = Wording { config: &origin.with_owners, secrets: origin.secrets, is_shared };
        let summary = if is_shared { String::new() } else { truncate_bytes(&log.summary, MAX_SUMMARY_BYTES) };
        let mut found: Vec<ImportedConversation> = Vec::new();
        for (number, (round, (message, place))) in log.rounds.iter().zip(messages).enumerate() {
            let latest = found.last_mut().and_then(|it| it.exchanges.last_mut()).filter(|_| !is_shared);
            let place = match (message.kind, place, latest) {
                (Kind::Said, Some(place), _) => place,
                (Kind::Report, _, Some(latest)) => {
                    wording.add_report(latest, round);
                    continue;
                }
                (Kind::Said, None, _) => {
                    self.leave(
                        index,
                        1,
                        "messages",
                        "several people shared the session, and nothing says who wrote them",
                    );
                    continue;
                }
                _ => {
                    self.leave(index, 1, "messages", "they are heartbeats, other agents' or OpenClaw's own");
                    continue;
                }
            };
            let by_position = || format!("{}-{number}", entry["sessionId"].as_str().unwrap_or_default());
            let id = round.id.clone().unwrap_or_else(by_position);
            let id =
                format!("imported-{}-{}-{id}", index.agent_id, round.start.map_or(0, |time| time.as_millisecond()));
            let mut exchange = wording.exchange(id, round, message, &place);
            exchange.end_time = exchange.end_time.or(log::time(&entry["updatedAt"]).map(stamp));
            let position = found.iter().position(|it| it.place.as_ref() == Some(&place)).unwrap_or(found.len());
            if position == found.len() {
                found.push(ImportedConversation {
                    agent_id: index.agent_id.clone(),
                    place: Some(place),
                    summary: guildhall_runtime::imported::summary(&summary),
                    ..ImportedConversation::default()
                });
            }
            found[position].summarized += u32::from(round.is_summarized && !summary.is_empty());
            found[position].exchanges.push(exchange);
        }
        found
    }
}
