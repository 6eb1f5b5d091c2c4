//! Who may stop what, and what they are told.

use std::collections::BTreeSet;

use guildhall_domain::{Audience, PersonId, SessionId};
use guildhall_proto::common::{Ancestor, OpenWork};
use guildhall_text::{Language, say};
use indexmap::IndexMap;

const MAX_LINES: usize = 20;

/// The person who sent `/stop`, and where.
pub(super) struct Requester {
    pub person: PersonId,
    pub is_owner: bool,
    pub audience: Audience,
    pub language: Language,
}

impl Requester {
    /// In a room, a member may stop their own work and an outside bot's, but not another person's or a schedule's.
    pub fn may_stop(&self, work: &OpenWork) -> bool {
        let is_theirs = !self.audience.is_room() || self.person == work.asker || work.asker_is_bot;
        self.is_owner || (self.shares_audience(work) && is_theirs)
    }

    pub fn shares_audience(&self, work: &OpenWork) -> bool {
        work.audience.parse().is_ok_and(|audience: Audience| audience == self.audience)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Reply,
    HandOff,
    SubAgent,
    Task,
    Call,
    Process,
    /// A turn that has ended, and whose hand-offs are still to be made.
    Unlisted,
}

pub(super) struct ActiveWork {
    pub work: OpenWork,
    pub role: Role,
    /// The tool that a turn is running, as its model spelt it.
    pub tool: Option<String>,
}

impl ActiveWork {
    fn line(&self, language: Language) -> Option<String> {
        let OpenWork { id, agent_id, title, .. } = &self.work;
        let is_name =
            |tool: &&String| tool.len() <= 64 && tool.chars().all(|it| it.is_alphanumeric() || "_-".contains(it));
        let work = match self.role {
            Role::Reply => say!(language, "stopped-reply", agent = agent_id),
            Role::HandOff => say!(language, "stopped-hand-off", agent = agent_id),
            Role::SubAgent => say!(language, "stopped-sub-agent", agent = agent_id),
            Role::Task => say!(language, "stopped-task", id = id, title = title),
            Role::Call => say!(language, "stopped-call", id = id, agent = agent_id, action = title),
            Role::Process => say!(language, "stopped-process", agent = agent_id, command = title),
            Role::Unlisted => return None,
        };
        Some(match self.tool.as_ref().filter(is_name) {
            Some(tool) => say!(language, "stopped-in-tool", work = work, tool = tool),
            None => work,
        })
    }
}

/// The work that a `/stop` ends, and the work that its sender may not end.
pub(super) struct Selection<'a> {
    stopped: Vec<&'a ActiveWork>,
    spared: Vec<&'a ActiveWork>,
}

impl<'a> Selection<'a> {
    pub fn new(requester: &Requester, found: &'a [ActiveWork]) -> Self {
        let (stopped, spared) = found.iter().partition(|it| requester.may_stop(&it.work));
        Self { stopped, spared }
    }

    /// The turns to mark as stopped. For each piece of work, that is its earliest ancestor in these sessions.
    pub fn ancestors_in(&self, session_ids: &[SessionId]) -> impl Iterator<Item = &'a Ancestor> {
        self.stopped.iter().filter_map(|found| {
            found
                .work
                .lineage
                .as_ref()?
                .turns
                .iter()
                .find(|ancestor| session_ids.iter().any(|id| *id == ancestor.session_id))
        })
    }

    pub fn sessions_to_sweep(&self, session_ids: &[SessionId]) -> BTreeSet<&'a String> {
        self.ancestors_in(session_ids).map(|ancestor| &ancestor.session_id).collect()
    }

    /// The answer to `/stop`.
    pub fn summary(&self, language: Language) -> String {
        let mut counts: IndexMap<String, usize> = IndexMap::new();
        for line in self.stopped.iter().filter_map(|found| found.line(language)) {
            *counts.entry(line).or_default() += 1;
        }
        let mut lines = Vec::from_iter((!counts.is_empty()).then(|| say!(language, "stopped-heading")));
        for (work, count) in counts.iter().take(MAX_LINES) {
            lines.push(say!(language, "stopped-entry", work = work, count = count));
        }
        if counts.len() > MAX_LINES {
            lines.push(say!(language, "stopped-more", count = counts.len() - MAX_LINES));
        }
        if self.stopped.iter().any(|found| found.tool.is_some() || matches!(found.role, Role::Task | Role::Process)) {
            lines.extend([String::new(), say!(language, "nothing-is-undone")]);
        }
        if self.spared.iter().any(|found| found.role != Role::Unlisted) {
            lines.push(if lines.is_empty() { say!(language, "nothing-of-yours-running") } else { String::new() });
            lines.push(say!(language, "others-work-continues"));
        }
        if lines.is_empty() { say!(language, "nothing-running") } else { lines.join("\n") }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_summary_counts_repeats_in_either_language() {
        let found = |role, tool: Option<&str>| {
            let work = OpenWork { agent_id: "ada".into(), ..OpenWork::default() };
            ActiveWork { work, role, tool: tool.map(str::to_owned) }
        };
        let all = [found(Role::Reply, None), found(Role::Reply, None), found(Role::HandOff, Some("exec"))];
        let selection = Selection { stopped: all.iter().collect(), spared: Vec::new() };
        let english = "Stopped:\n- a reply by ada (2 of them)\n- a hand-off to ada, in the middle of `exec`\n\nWhat";
        assert!(selection.summary(Language::En).starts_with(english));
        let korean = "- ada 에이전트의 답변 (2건)\n- ada 에이전트에게 넘긴 작업 (`exec` 도구 사용 중)\n";
        assert!(selection.summary(Language::Ko).contains(korean));
    }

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
            let requester = Requester {
                person: "slack:kim".into(),
                is_owner,
                audience: audience.parse().unwrap(),
                language: Language::En,
            };
            all.each_ref().map(|work| requester.may_stop(work))
        };
        assert_eq!(may(false, &room), [true, true, false, false]);
        assert_eq!(may(true, &room), [true; 4]);
        assert_eq!(may(false, "person:slack:kim"), [false; 4]);
    }
}
