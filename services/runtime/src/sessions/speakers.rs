//! Finding the person of each exchange in a private session, and so the session that the exchange belongs in.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use guildhall_config::Config;
use guildhall_domain::{Audience, JobId, PersonId, SessionId, TaskId, TurnId};
use guildhall_proto::common::journal_entry::Step;
use guildhall_proto::instant;
use guildhall_proto::runtime::{Exchange, Session};
use guildhall_store::runtime::session_moves::WholeSession;
use guildhall_store::{Store, StoreError};

use crate::budget::add_usage;
use crate::steps;
use crate::text::paragraphs;
use crate::tool_names::schedules_work;

/// Something that one person began, and that turns with no sender belong to.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
enum Origin {
    Task(TaskId),
    Schedule(String),
    /// A private chat, by its session key without the agent.
    Chat(String),
}

/// Who began each task, schedule and chat, as far as the sessions read so far show.
pub struct Attribution<'a> {
    config: &'a Config,
    /// `None` where several people did.
    began: HashMap<Origin, Option<PersonId>>,
}

/// One session with the exchanges of both, in the order in which they ended.
pub fn merge(one: WholeSession, other: WholeSession) -> WholeSession {
    let is_older = instant(one.info.update_time) < instant(other.info.update_time);
    let (older, mut newer) = if is_older { (one, other) } else { (other, one) };
    for (from, to) in [(older.archive, &mut newer.archive), (older.live, &mut newer.live)] {
        to.splice(..0, from);
        to.sort_by_key(|exchange| instant(exchange.end_time));
    }
    newer.summary = paragraphs([older.summary.as_str(), &newer.summary]);
    newer.info.turns += older.info.turns;
    add_usage(newer.info.usage.get_or_insert_default(), &older.info.usage.unwrap_or_default());
    WholeSession { expiry: newer.expiry.max(older.expiry), ..newer }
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
fn work_named(name: &str) -> Option<Origin> {
    let (kind, rest) = name.split_once(':')?;
    let first = |text: &str| text.split(':').next().unwrap_or_default().to_owned();
    match (kind, JobId::parse(name)) {
        (_, Some(JobId::Task(id))) => Some(Origin::Task(first(&id).into())),
        ("cron", _) => Some(Origin::Schedule(first(rest))),
        ("subagent", _) => match JobId::parse(rest) {
            Some(JobId::Task(id)) => Some(Origin::Task(first(&id).into())),
            _ => Some(Origin::Task(first(rest).into())),
        },
        _ => None,
    }
}

/// Drops the results that say nothing of whose an exchange is.
pub fn outline(exchange: &mut Exchange) {
    for entry in &mut exchange.steps {
        if let Some(Step::ToolResult(result)) = &mut entry.step
            && !(result.properties().delegates || schedules_work(&result.tool))
        {
            result.content = String::new();
        }
    }
}

/// The tasks and schedules that an exchange began. Old receipts don't name them, so the results' text is read.
fn work_begun(exchange: &Exchange) -> impl Iterator<Item = Origin> {
    steps::results(&exchange.steps).filter_map(|result| {
        if result.properties().delegates {
            Some(Origin::Task(result.content.strip_prefix("Task ")?.split(' ').next()?.into()))
        } else if schedules_work(&result.tool) {
            let job: serde_json::Value = serde_json::from_str(&result.content).ok()?;
            Some(Origin::Schedule(job["jobId"].as_str()?.to_owned()))
        } else {
            None
        }
    })
}

impl<'a> Attribution<'a> {
    pub fn new(config: &'a Config) -> Self {
        Self { config, began: HashMap::new() }
    }

    pub fn len(&self) -> usize {
        self.began.len()
    }

    fn learn(&mut self, work: Origin, person: &PersonId) {
        let config = self.config;
        let known = self.began.entry(work).or_insert_with(|| Some(person.clone()));
        known.take_if(|known| config.audience_of(known) != config.audience_of(person));
    }

    fn who_began(&self, work: Option<Origin>) -> Option<PersonId> {
        self.began.get(&work?)?.clone()
    }

    /// Whether a session is a run of a schedule whose person is not known. There can be very many, so this reads only
    /// the id.
    pub fn is_of_unknown_schedule(&self, id: &SessionId) -> bool {
        let work = id.parts().and_then(|(key, _)| work_named(conversation(&key)));
        matches!(work, Some(Origin::Schedule(_))) && self.who_began(work).is_none()
    }

    /// Each exchange's person, the archive's first. `None` where nothing says.
    pub async fn people(&mut self, store: &Store, session: &WholeSession) -> Result<Vec<Option<PersonId>>, StoreError> {
        let (key, mut people) = (&session.info.session_key, Vec::new());
        let chat = is_personal(key).then(|| Origin::Chat(conversation(key).to_owned()));
        for exchange in session.exchanges() {
            let mut person = exchange.person();
            let turn_id = TurnId::from(exchange.turn_ids.first().map_or("", String::as_str));
            let work = work_named(&turn_id);
            let is_scheduled = matches!(work, Some(Origin::Schedule(_)));
            let named = [work, work_named(conversation(key)), chat.clone()];
            person = person.or_else(|| named.into_iter().find_map(|work| self.who_began(work)));
            // A schedule's turn has no sender, and is the commonest by far.
            if person.is_none() && !is_scheduled {
                person = store.turn_alone(&turn_id).await?.and_then(|turn| turn.person());
            }
            people.push(person);
        }
        if let Some(only) = self.only_person(session, &people) {
            people.fill(Some(only));
        }
        for (exchange, person) in session.exchanges().zip(&people) {
            let Some(person) = person else { continue };
            work_begun(exchange).chain(chat.clone()).for_each(|work| self.learn(work, person));
        }
        Ok(people)
    }

    /// The person of a session that can be nobody else's. The main session also holds the first owner's schedules.
    fn only_person(&self, session: &WholeSession, people: &[Option<PersonId>]) -> Option<PersonId> {
        let from = session.info.audience.parse().ok()?;
        let destinations: BTreeSet<_> = people.iter().flatten().map(|it| self.config.audience_now(&from, it)).collect();
        let is_open_to_others = from == Audience::Owner && conversation(&session.info.session_key) == "main";
        people.iter().flatten().next().filter(|_| destinations.len() == 1 && !is_open_to_others).cloned()
    }

    /// The sessions that this one becomes, or none if it stays as it is. An exchange whose person is not known does not move.
    pub fn parts(&self, session: &WholeSession, people: &[Option<PersonId>]) -> Vec<WholeSession> {
        let WholeSession { info, summary, archive, expiry, .. } = session;
        let Ok(from) = info.audience.parse::<Audience>() else { return Vec::new() };
        let here = (info.audience.clone(), info.session_key.clone());
        let destination = |person: &PersonId| {
            let key = self.config.session_key_now(&info.session_key, person);
            (self.config.audience_now(&from, person).to_string(), key)
        };
        let destinations: Vec<_> =
            people.iter().map(|person| person.as_ref().map_or(here.clone(), destination)).collect();
        if destinations.iter().all(|destination| *destination == here) {
            return Vec::new();
        }
        let empty = |(audience, session_key): &(String, String)| {
            let (audience, session_key) = (audience.clone(), session_key.clone());
            let info = Session { audience, session_key, turns: 0, usage: None, ..info.clone() };
            WholeSession { info, expiry: *expiry, ..WholeSession::default() }
        };
        let mut parts: BTreeMap<&(String, String), WholeSession> = BTreeMap::new();
        for (position, (exchange, destination)) in session.exchanges().zip(&destinations).enumerate() {
            let part = parts.entry(destination).or_insert_with(|| empty(destination));
            if position < archive.len() { &mut part.archive } else { &mut part.live }.push(exchange.clone());
            part.info.turns += 1;
        }
        // A summary covers the archive. If that is several people's, the summary is archived, so that no model reads it.
        let summarised: BTreeSet<_> = destinations[..archive.len()].iter().collect();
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
            assert_eq!(work_named(name), Some(Origin::Task("3f9c".into())));
        }
        assert_eq!(work_named("cron:ada/약:1798885956000"), Some(Origin::Schedule("ada/약".into())));
        assert_eq!(work_named("telegram:default:direct:7"), None);
    }

    proptest! {
        #[test]
        fn each_exchange_ends_up_once_with_its_own_person(
            people in prop::collection::vec(prop::option::of("discord:[123]".prop_map(PersonId::from)), 1..8),
            archived in 0..8_usize,
        ) {
            let config = Config { owners: vec!["discord:1".into(), "discord:2".into()], ..Config::default() };
            let exchange = |(number, person): (usize, &Option<PersonId>)| Exchange {
                turn_ids: vec![number.to_string()],
                reply: person.as_ref().map_or(Audience::Owner, |it| config.audience_of(it)).to_string(),
                ..Exchange::default()
            };
            let mut archive: Vec<_> = people.iter().enumerate().map(exchange).collect();
            let live = archive.split_off(archived.min(people.len()));
            let info = Session { session_key: "agent:ada:main".into(), audience: "owner".into(), ..Session::default() };
            let session = WholeSession { info, summary: "So far.".into(), archive, live, expiry: 1 };

            let mut parts = Attribution::new(&config).parts(&session, &people);
            parts.extend(parts.is_empty().then(|| session.clone()));
            let mut turn_ids: Vec<_> = parts.iter().flat_map(WholeSession::exchanges).flat_map(|it| it.turn_ids.clone()).collect();
            turn_ids.sort();
            prop_assert_eq!(turn_ids, (0..people.len()).map(|number| number.to_string()).collect::<Vec<_>>());
            for part in &parts {
                prop_assert!(part.exchanges().all(|it| it.turn_ids.is_empty() || it.reply == part.info.audience));
                prop_assert!(part.summary.is_empty() || session.archive.iter().all(|it| it.reply == part.info.audience));
            }
            let has_summary = |part: &&WholeSession| part.summary == "So far." || part.archive.iter().any(|it| it.remark.ends_with("So far."));
            prop_assert_eq!(parts.iter().filter(has_summary).count(), 1);
        }
    }
}
