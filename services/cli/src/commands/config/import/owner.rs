//! Who the owner probably is, from the places where the source names people.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use guildhall_config::{Config, Descriptor};
use guildhall_domain::PersonId;
use guildhall_proto::router::Pairing;
use serde::Serialize;
use serde_json::Value;

use super::convert::{as_text, person_id};
use super::source::Source;

/// One reason to think that somebody is the owner, the strongest first. Each counts once, however often it is met.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Sign {
    NamedOwner,
    Privileged,
    AllowedInPrivate,
    GetsHeartbeats,
    PairedFirst,
    Paired,
    GetsJobs,
    AllowedInRooms,
}

impl Sign {
    fn weight(self) -> u32 {
        match self {
            Self::NamedOwner => 100,
            Self::Privileged => 30,
            Self::AllowedInPrivate => 8,
            Self::GetsHeartbeats => 6,
            Self::PairedFirst => 3,
            Self::Paired | Self::GetsJobs => 2,
            Self::AllowedInRooms => 1,
        }
    }
}

/// Somebody who may be the owner.
#[derive(Debug, Clone, Serialize)]
pub struct Candidate {
    /// More than one only where `session.identityLinks` joins them.
    pub ids: Vec<String>,
    pub evidence: Vec<String>,
    #[serde(skip)]
    weight: u32,
}

impl Candidate {
    /// The person whom `--owner` names.
    pub fn named(config: &Config, person: &str) -> Self {
        Self { ids: with_linked(config, person), evidence: vec!["is named by --owner".to_owned()], weight: 0 }
    }
}

/// Everybody whom the source names, the likeliest first.
pub fn candidates(source: &Source, config: &Config, pairings: &[Pairing]) -> Vec<Candidate> {
    let mut found = Found { config, people: Vec::new(), positions: BTreeMap::new() };
    found.in_config();
    let mut has_first = HashSet::new();
    for Pairing { channel, account_id, sender, .. } in pairings {
        let id = sender.as_ref().map_or("", |sender| &sender.id);
        found.add(channel, id, Sign::Paired, format!("is paired with {channel}:{account_id}"));
        if has_first.insert((channel, account_id)) {
            found.add(channel, id, Sign::PairedFirst, "was the first to be approved".to_owned());
        }
    }
    found.in_source(&source.config.clone().into());
    let candidate = |(person, signs): (PersonId, BTreeMap<Sign, String>)| Candidate {
        ids: with_linked(config, &person),
        // Anybody who is heard can ask for a reminder, so alone that says nothing.
        weight: if signs.keys().eq([&Sign::GetsJobs]) { 0 } else { signs.keys().map(|sign| sign.weight()).sum() },
        evidence: signs.into_values().collect(),
    };
    let mut candidates: Vec<Candidate> = found.people.into_iter().map(candidate).collect();
    candidates.sort_by_key(|candidate| Reverse(candidate.weight));
    candidates
}

/// The likeliest, or nobody if two people on one platform are equally likely. Equals on different platforms are most
/// often one person, so each is proposed, and none is linked.
pub fn likeliest(candidates: &[Candidate]) -> &[Candidate] {
    let best = candidates.chunk_by(|one, other| one.weight == other.weight).next();
    let best = best.filter(|best| best.iter().all(|it| it.weight > 0)).unwrap_or_default();
    let mut platforms = HashSet::new();
    let are_apart = best.iter().flat_map(|it| &it.ids).all(|id| platforms.insert(id.split(':').next()));
    if best.len() == 1 || are_apart { best } else { &[] }
}

fn with_linked(config: &Config, person: &str) -> Vec<String> {
    let linked = config.linked_name(person).and_then(|name| config.session.identity_links.get(name));
    let others = linked.into_iter().flatten().filter_map(|entry| one_person(entry)).filter(|other| other != person);
    std::iter::once(person.to_owned()).chain(others).collect()
}

/// `<platform>:<id>` as the platform writes it, if the text names one person there.
pub fn one_person(written: &str) -> Option<String> {
    let (channel, id) = written.split_once(':')?;
    let platform = Descriptor::of(&channel.to_lowercase())?;
    Some(PersonId::new(platform.name, &person_id(platform, id)?).into())
}

struct Found<'a> {
    config: &'a Config,
    people: Vec<(PersonId, BTreeMap<Sign, String>)>,
    /// By audience, so that linked ids are one person.
    positions: BTreeMap<String, usize>,
}

impl Found<'_> {
    fn add(&mut self, channel: &str, entry: &str, sign: Sign, evidence: String) {
        let Some(id) = Descriptor::of(channel).and_then(|platform| person_id(platform, entry)) else { return };
        let person = PersonId::new(channel, &id);
        let position = *self.positions.entry(self.config.audience_of(&person).to_string()).or_insert(self.people.len());
        if position == self.people.len() {
            self.people.push((person, BTreeMap::new()));
        }
        self.people[position].1.entry(sign).or_insert(evidence);
    }

    fn in_config(&mut self) {
        let config = self.config;
        for bot in config.channels.accounts() {
            for entry in &bot.common.allow_from {
                self.add(
                    bot.platform.name,
                    entry,
                    Sign::AllowedInPrivate,
                    format!("is in {}", bot.path_of("allowFrom")),
                );
            }
            let in_rooms = bot.room_entries().flat_map(|room| room.users.iter().flatten());
            for entry in bot.room_senders.iter().flatten().chain(in_rooms) {
                self.add(
                    bot.platform.name,
                    entry,
                    Sign::AllowedInRooms,
                    format!("is heard in rooms of {}", bot.bot_id()),
                );
            }
        }
        for job in guildhall_workflow::declared_jobs(config).into_iter().map(|declared| declared.job) {
            let sign = if job.heartbeat.is_some() { Sign::GetsHeartbeats } else { Sign::GetsJobs };
            if let Some(address) = &job.address {
                self.add(&address.channel, &address.user_id, sign, format!("gets the results of {}", job.id));
            }
        }
    }

    /// The keys that are not carried over, and that only somebody who runs the installation would be in.
    fn in_source(&mut self, root: &Value) {
        self.add_list(None, &root["commands"]["ownerAllowFrom"], Sign::NamedOwner, "commands.ownerAllowFrom");
        let by_channel = [
            ("commands.allowFrom", &root["commands"]["allowFrom"]),
            ("tools.elevated.allowFrom", &root["tools"]["elevated"]["allowFrom"]),
        ];
        for (path, lists) in by_channel {
            for (channel, list) in lists.as_object().into_iter().flatten() {
                let on = Some(channel.as_str()).filter(|channel| *channel != "*");
                self.add_list(on, list, Sign::Privileged, &format!("{path}.{channel}"));
            }
        }
        for (channel, base) in root["channels"].as_object().into_iter().flatten() {
            for account in base["accounts"].as_object().into_iter().flat_map(|it| it.values()).chain([base]) {
                let path = format!("the execApprovals.approvers of channels.{channel}");
                self.add_list(Some(channel), &account["execApprovals"]["approvers"], Sign::Privileged, &path);
            }
        }
    }

    fn add_list(&mut self, channel: Option<&str>, list: &Value, sign: Sign, path: &str) {
        for entry in list.as_array().into_iter().flatten().filter_map(as_text) {
            if let Some(channel) = channel.or_else(|| self.platform_of(&entry)) {
                self.add(channel, &entry, sign, format!("is in {path}"));
            }
        }
    }

    /// An id with no platform before it is on the one where it is known already, or else on the only one that it fits.
    fn platform_of(&self, entry: &str) -> Option<&'static str> {
        if let Some((prefix, _)) = entry.split_once(':') {
            return Descriptor::of(prefix).map(|platform| platform.name);
        }
        let with_bots: HashSet<_> = self.config.channels.accounts().iter().map(|bot| bot.platform).collect();
        let fitting = with_bots.into_iter().filter_map(|it| Some((it.name, person_id(it, entry)?)));
        let is_known = |(channel, id): &(&str, String)| {
            self.positions.contains_key(&self.config.audience_of(&PersonId::new(channel, id)).to_string())
        };
        let (known, others): (Vec<_>, Vec<_>) = fitting.partition(is_known);
        match (known.as_slice(), others.as_slice()) {
            ([(only, _)], _) | ([], [(only, _)]) => Some(*only),
            _ => None,
        }
    }
}
