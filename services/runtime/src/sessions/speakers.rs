//! Whose each exchange of a private session is, and so where it belongs.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use guildhall_config::Config;
use guildhall_domain::Audience;
use guildhall_proto::runtime::{Exchange, Session};
use guildhall_store::{Store, StoreError};

use super::Sessions;
use crate::budget::add_usage;
use crate::guard::steps;

/// A whole session, with its archive.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Stored {
    pub info: Session,
    pub summary: String,
    pub archive: Vec<Exchange>,
    pub live: Vec<Exchange>,
    /// The millisecond at which it expires.
    pub expiry: i64,
}

/// A person, as `channel:id`.
type Person = String;

/// Who began each task and schedule, and who has each conversation, as far as the sessions read so far show.
pub struct Attribution<'a> {
    config: &'a Config,
    /// By `task:<id>`, `cron:<job>` or `chat:<key without its agent>`. `None` where several people did.
    began: HashMap<String, Option<Person>>,
}

impl Stored {
    pub fn id(&self) -> String {
        Sessions::id(&self.info.session_key, &self.info.audience)
    }

    fn exchanges(&self) -> impl Iterator<Item = &Exchange> {
        self.archive.iter().chain(&self.live)
    }

    /// One session with the exchanges of both, in the order in which they ended.
    pub fn joined_to(self, other: Self) -> Self {
        let time = |time: Option<guildhall_proto::Timestamp>| time.map(|time| (time.seconds, time.nanos));
        let (older, mut newer) =
            if time(self.info.update_time) < time(other.info.update_time) { (self, other) } else { (other, self) };
        for (from, to) in [(older.archive, &mut newer.archive), (older.live, &mut newer.live)] {
            to.splice(..0, from);
            to.sort_by_key(|exchange| time(exchange.end_time));
        }
        newer.summary = crate::text::paragraphs([older.summary.as_str(), &newer.summary]);
        newer.info.turns += older.info.turns;
        add_usage(newer.info.usage.get_or_insert_default(), &older.info.usage.unwrap_or_default());
        Self { expiry: newer.expiry.max(older.expiry), ..newer }
    }
}

/// What follows `agent:<id>:`.
fn conversation(session_key: &str) -> &str {
    session_key.splitn(3, ':').nth(2).unwrap_or_default()
}

/// Whether the key is one person's, as under every `dmScope` but `main`.
fn is_personal(session_key: &str) -> bool {
    let conversation = conversation(session_key);
    conversation.starts_with("direct:") || conversation.contains(":direct:")
}

/// The task or schedule that a turn's id, or a session's key without its agent, names.
fn work_named(name: &str) -> Option<String> {
    if let Some(run) = name.strip_prefix("cron:") {
        return Some(format!("cron:{}", run.split(':').next()?));
    }
    let task =
        name.strip_prefix("subagent:").map(|task| task.trim_start_matches("task:")).or(name.strip_prefix("task:"))?;
    Some(format!("task:{}", task.split(':').next()?))
}

/// The tasks and schedules that an exchange began.
fn work_begun(exchange: &Exchange) -> impl Iterator<Item = String> {
    steps::results(&exchange.steps).filter_map(|result| match result.tool.as_str() {
        "sessions_spawn" => Some(format!("task:{}", result.content.strip_prefix("Task ")?.split(' ').next()?)),
        "cron" => {
            let job: serde_json::Value = serde_json::from_str(&result.content).ok()?;
            Some(format!("cron:{}", job["jobId"].as_str()?))
        }
        _ => None,
    })
}

impl<'a> Attribution<'a> {
    pub fn new(config: &'a Config) -> Self {
        Self { config, began: HashMap::new() }
    }

    pub fn len(&self) -> usize {
        self.began.len()
    }

    fn learn(&mut self, work: String, person: &Person) {
        let config = self.config;
        let known = self.began.entry(work).or_insert_with(|| Some(person.clone()));
        known.take_if(|known| config.audience_of(known) != config.audience_of(person));
    }

    fn who_began(&self, work: Option<String>) -> Option<Person> {
        self.began.get(&work?)?.clone()
    }

    /// Whether a session is a run of a job that no person is known to have made. There can be very many, so this goes
    /// by the id alone.
    pub fn is_of_unknown_job(&self, session_id: &str) -> bool {
        let name = conversation(session_id.split_once(':').unwrap_or_default().1);
        name.starts_with("cron:") && self.who_began(work_named(name)).is_none()
    }

    /// Each exchange's person, the archive's first. `None` where nothing says.
    pub async fn people(&mut self, store: &Store, stored: &Stored) -> Result<Vec<Option<Person>>, StoreError> {
        let (key, mut people) = (&stored.info.session_key, Vec::new());
        let chat = is_personal(key).then(|| format!("chat:{}", conversation(key)));
        for exchange in stored.exchanges() {
            let mut person = exchange.person().map(String::from);
            let turn_id = exchange.turn_ids.first().map_or("", String::as_str);
            let named = [work_named(turn_id), work_named(conversation(key)), chat.clone()];
            person = person.or_else(|| named.into_iter().find_map(|work| self.who_began(work)));
            // A schedule's turn has no sender, and is the commonest by far.
            if person.is_none() && !turn_id.starts_with("cron:") {
                person = store.turn(turn_id).await?.and_then(|record| record.turn.person()).map(String::from);
            }
            people.push(person);
        }
        if let Some(only) = self.only_person(stored, &people) {
            people.fill(Some(only));
        }
        for (exchange, person) in stored.exchanges().zip(&people) {
            let Some(person) = person else { continue };
            work_begun(exchange).chain(chat.clone()).for_each(|work| self.learn(work, person));
        }
        Ok(people)
    }

    /// The person of a session that can be nobody else's. The main session also holds the first owner's schedules.
    fn only_person(&self, stored: &Stored, people: &[Option<Person>]) -> Option<Person> {
        let from = stored.info.audience.parse().ok()?;
        let places: BTreeSet<_> = people.iter().flatten().map(|it| self.config.audience_now(&from, it)).collect();
        let is_open_to_others = from == Audience::Owner && conversation(&stored.info.session_key) == "main";
        people.iter().flatten().next().filter(|_| places.len() == 1 && !is_open_to_others).cloned()
    }

    /// The sessions that this one becomes, or none if it stays as it is. An exchange of nobody's stays.
    pub fn parts(&self, stored: &Stored, people: &[Option<Person>]) -> Vec<Stored> {
        let Stored { info, summary, archive, expiry, .. } = stored;
        let Ok(from) = info.audience.parse::<Audience>() else { return Vec::new() };
        let here = (info.audience.clone(), info.session_key.clone());
        let place = |person: &Person| {
            let key = self.config.session_key_now(&info.session_key, person);
            (self.config.audience_now(&from, person).to_string(), key)
        };
        let places: Vec<_> = people.iter().map(|person| person.as_ref().map_or(here.clone(), place)).collect();
        if places.iter().all(|place| *place == here) {
            return Vec::new();
        }
        let empty = |(audience, session_key): &(String, String)| {
            let (audience, session_key) = (audience.clone(), session_key.clone());
            let info = Session { audience, session_key, turns: 0, usage: None, ..info.clone() };
            Stored { info, expiry: *expiry, ..Stored::default() }
        };
        let mut parts: BTreeMap<&(String, String), Stored> = BTreeMap::new();
        for (position, (exchange, place)) in stored.exchanges().zip(&places).enumerate() {
            let part = parts.entry(place).or_insert_with(|| empty(place));
            if position < archive.len() { &mut part.archive } else { &mut part.live }.push(exchange.clone());
            part.info.turns += 1;
        }
        // A summary stands for the archive. One that tells of several people is put where no model reads it.
        let summarised: BTreeSet<_> = places[..archive.len()].iter().collect();
        match Vec::from_iter(summarised).as_slice() {
            _ if summary.is_empty() => {}
            [only] => parts.entry(only).or_default().summary.clone_from(summary),
            _ if parts.len() == 1 => parts.values_mut().for_each(|part| part.summary.clone_from(summary)),
            _ => {
                let remark = format!("The summary from when several people shared this session:\n{summary}");
                let kept = Exchange { remark, end_time: info.update_time, ..Exchange::default() };
                parts.entry(&here).or_insert_with(|| empty(&here)).archive.push(kept);
            }
        }
        // The totals are of the whole session, and go to one part so that they still add up.
        let counted: u64 = parts.values().map(|part| part.info.turns).sum();
        if let Some(first) = parts.values_mut().next() {
            first.info.turns += info.turns.saturating_sub(counted);
            first.info.usage = info.usage;
        }
        parts.into_values().collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_turn_or_a_session_names_the_work_that_it_belongs_to() {
        for name in ["task:3f9c:verdict", "subagent:3f9c", "subagent:task:3f9c:2"] {
            assert_eq!(work_named(name).as_deref(), Some("task:3f9c"));
        }
        assert_eq!(work_named("cron:ada/약:1798885956000").as_deref(), Some("cron:ada/약"));
        assert_eq!(work_named("telegram:default:direct:7"), None);
    }

    proptest! {
        #[test]
        fn each_exchange_ends_up_once_with_its_own_person(
            people in prop::collection::vec(prop::option::of("discord:[123]"), 1..8),
            archived in 0..8_usize,
        ) {
            let config = Config { owners: vec!["discord:1".into(), "discord:2".into()], ..Config::default() };
            let exchange = |(number, person): (usize, &Option<Person>)| Exchange {
                turn_ids: vec![number.to_string()],
                reply: person.as_ref().map_or(Audience::Owner, |it| config.audience_of(it)).to_string(),
                ..Exchange::default()
            };
            let mut archive: Vec<_> = people.iter().enumerate().map(exchange).collect();
            let live = archive.split_off(archived.min(people.len()));
            let info = Session { session_key: "agent:ada:main".into(), audience: "owner".into(), ..Session::default() };
            let stored = Stored { info, summary: "So far.".into(), archive, live, expiry: 1 };

            let mut parts = Attribution::new(&config).parts(&stored, &people);
            parts.extend(parts.is_empty().then(|| stored.clone()));
            let mut turn_ids: Vec<_> = parts.iter().flat_map(Stored::exchanges).flat_map(|it| it.turn_ids.clone()).collect();
            turn_ids.sort();
            prop_assert_eq!(turn_ids, (0..people.len()).map(|number| number.to_string()).collect::<Vec<_>>());
            for part in &parts {
                prop_assert!(part.exchanges().all(|it| it.turn_ids.is_empty() || it.reply == part.info.audience));
                prop_assert!(part.summary.is_empty() || stored.archive.iter().all(|it| it.reply == part.info.audience));
            }
            let has_summary = |part: &&Stored| part.summary == "So far." || part.archive.iter().any(|it| it.remark.ends_with("So far."));
            prop_assert_eq!(parts.iter().filter(has_summary).count(), 1);
        }
    }
}
