//! Who may stop what, and what they are told.

use std::collections::BTreeSet;

use guildhall_proto::common::{Ancestor, OpenWork};
use indexmap::IndexMap;

const MAX_LINES: usize = 20;

/// The person who sent `/stop`, and where.
pub(super) struct Stopper {
    pub person: String,
    pub is_owner: bool,
    pub audience: String,
}

impl Stopper {
    /// In a room, a member may stop their own work and an outside bot's, but not another person's or a schedule's.
    pub fn may_stop(&self, work: &OpenWork) -> bool {
        let is_theirs = !self.audience.starts_with("room:") || work.asker == self.person || work.asker_is_bot;
        self.is_owner || (work.audience == self.audience && is_theirs)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Reply,
    HandOff,
    SubAgent,
    Task,
    Call,
    /// A turn that has ended, and whose hand-offs are still to be made.
    Unlisted,
}

pub(super) struct Found {
    pub work: OpenWork,
    pub role: Role,
    /// The tool that a turn is running, as its model spelt it.
    pub tool: Option<String>,
}

impl Found {
    fn line(&self) -> Option<String> {
        let OpenWork { id, agent_id, title, .. } = &self.work;
        let is_name =
            |tool: &&String| tool.len() <= 64 && tool.chars().all(|it| it.is_alphanumeric() || "_-".contains(it));
        let tool = self.tool.as_ref().filter(is_name);
        let running = tool.map(|tool| format!(", in the middle of `{tool}`")).unwrap_or_default();
        Some(match self.role {
            Role::Reply => format!("a reply by {agent_id}{running}"),
            Role::HandOff => format!("a hand-off to {agent_id}{running}"),
            Role::SubAgent => format!("the sub-agent {agent_id}{running}"),
            Role::Task => format!("task {id}, {title}"),
            Role::Call => format!("call {id}, in which {agent_id} wanted to {title}"),
            Role::Unlisted => return None,
        })
    }
}

pub(super) struct Choice<'a> {
    stopped: Vec<&'a Found>,
    spared: Vec<&'a Found>,
}

impl<'a> Choice<'a> {
    pub fn new(stopper: &Stopper, found: &'a [Found]) -> Self {
        let (stopped, spared) = found.iter().partition(|it| stopper.may_stop(&it.work));
        Self { stopped, spared }
    }

    /// The turns to mark: for each piece of work, the first in these sessions that it follows from.
    pub fn ancestors_in(&self, session_ids: &[String]) -> impl Iterator<Item = &'a Ancestor> {
        self.stopped.iter().filter_map(|found| {
            found.work.lineage.as_ref()?.turns.iter().find(|ancestor| session_ids.contains(&ancestor.session_id))
        })
    }

    pub fn sessions_to_sweep(&self, session_ids: &[String]) -> BTreeSet<&'a String> {
        self.ancestors_in(session_ids).map(|ancestor| &ancestor.session_id).collect()
    }

    pub fn account(&self) -> String {
        let mut counts: IndexMap<String, usize> = IndexMap::new();
        for line in self.stopped.iter().filter_map(|found| found.line()) {
            *counts.entry(line).or_default() += 1;
        }
        let mut lines: Vec<String> = Vec::from_iter((!counts.is_empty()).then(|| "Stopped:".to_owned()));
        lines.extend(counts.iter().take(MAX_LINES).map(|(line, count)| match count {
            1 => format!("- {line}"),
            _ => format!("- {line} ({count} of them)"),
        }));
        if counts.len() > MAX_LINES {
            lines.push(format!("- and {} more", counts.len() - MAX_LINES));
        }
        if self.stopped.iter().any(|found| found.tool.is_some() || found.role == Role::Task) {
            lines.push("\nWhat was already changed or sent is not undone.".to_owned());
        }
        if self.spared.iter().any(|found| found.role != Role::Unlisted) {
            let opening = if lines.is_empty() { "Nothing of yours was running. " } else { "\n" };
            lines.push(format!("{opening}Work that others asked for goes on: only they or an owner can stop it."));
        }
        if lines.is_empty() { "Nothing was running.".to_owned() } else { lines.join("\n") }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn in_a_room_a_member_stops_their_own_work_and_a_bots_and_an_owner_stops_all() {
        let room = "room:slack:C1".to_owned();
        let work = |asker: &str, asker_is_bot| OpenWork {
            asker: asker.to_owned(),
            asker_is_bot,
            audience: room.clone(),
            ..OpenWork::default()
        };
        let all = [work("slack:kim", false), work("slack:bot", true), work("slack:lee", false), work("", false)];
        let may = |is_owner, audience: &str| {
            let stopper = Stopper { person: "slack:kim".to_owned(), is_owner, audience: audience.to_owned() };
            all.each_ref().map(|work| stopper.may_stop(work))
        };
        assert_eq!(may(false, &room), [true, true, false, false]);
        assert_eq!(may(true, &room), [true; 4]);
        assert_eq!(may(false, "person:slack:kim"), [false; 4]);
    }
}
