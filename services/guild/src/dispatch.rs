//! Turns the rules' effects into posts, notices, turns and chores, in the commit of the change that caused them.

use guildhall_proto::common::{Address, Button, Notice};
use guildhall_proto::workflow::{GuildChoreKind, Submission, SubmissionStage as Stage};
use guildhall_store::Commit;
use guildhall_text::truncate;

use crate::context::Context;
use crate::forms::Form;
use crate::posts::{account_in, messages, private_address, room_address};
use crate::records::{self, CHECKS, CHORES, POSTS};
use crate::rules::submission::{SubmissionExt, language_of};
use crate::rules::{Effect, State, Transition};
use crate::wording::{Phrase, Say, sanitize};
use crate::{findings, report};

const MAX_THREAD_NAME_CHARS: usize = 90;

/// The result of a change, for whoever asked for it.
#[derive(Default)]
pub struct Outcome {
    pub subject: Option<Submission>,
    /// For the asker alone.
    pub answers: Vec<String>,
    /// What the subject's thread is told.
    pub news: Vec<String>,
}

pub struct Dispatcher<'a> {
    context: &'a Context,
    before: &'a State,
    state: &'a State,
    commit: &'a mut Commit,
    /// With `sent`, this gives each message an id that no other has.
    revision: u64,
    sent: usize,
    outcome: Outcome,
}

impl<'a> Dispatcher<'a> {
    pub fn new(
        context: &'a Context,
        before: &'a State,
        state: &'a State,
        revision: u64,
        commit: &'a mut Commit,
    ) -> Self {
        Self { context, before, state, commit, revision, sent: 0, outcome: Outcome::default() }
    }

    pub fn dispatch(mut self, next: &Transition) -> Outcome {
        let before = self.before;
        self.outcome.subject = next.subject.as_ref().and_then(|id| self.state.submissions.get(id)).cloned();
        for effect in &next.effects {
            self.carry_out(effect);
        }
        for subject in
            records::changed(&before.submissions, &next.state.submissions).filter(|subject| subject.parseable)
        {
            let earlier = before.submissions.get(&subject.id);
            let is_new_text = earlier.is_none_or(|earlier| earlier.revision != subject.revision);
            let is_news = |it: &Submission| it.stage != subject.stage || !it.dead_links().eq(subject.dead_links());
            if is_new_text || earlier.is_some_and(is_news) {
                let blocks = report::parseable(subject, &self.context.wording, is_new_text);
                blocks.iter().for_each(|block| self.tell_thread(subject, block, &[]));
            }
        }
        self.outcome
    }

    fn carry_out(&mut self, effect: &Effect) -> Option<()> {
        let (context, state) = (self.context, self.state);
        let find = |id: &String| state.submissions.get(id);
        match effect {
            Effect::Answer(phrase) => self.outcome.answers.push(context.say(phrase.clone())),
            Effect::TellOwners(phrase) => {
                self.tell_owners(&context.wording.render(context.team_language, phrase.clone()), &[])
            }
            Effect::Report(id) => {
                let subject = find(id)?;
                // The parseable form has the breakdown too, and is terser.
                if !subject.parseable {
                    self.news(subject, report::readable(subject, &context.wording, language_of(subject.text())), &[]);
                }
            }
            Effect::News(id, phrase) => self.news(find(id)?, self.say(find(id)?, phrase.clone()), &[]),
            Effect::AskReview { id, reviewer, again } => self.ask_review(find(id)?, reviewer, *again),
            Effect::AskApproval(id) => self.ask_approval(find(id)?),
            Effect::Findings { id, is_late } => self.show_findings(find(id)?, *is_late),
            Effect::Announce(id) => self.announce(find(id)?),
            Effect::ImpactReport(id) => {
                let subject = find(id)?;
                self.news(subject, report::impact(subject, &context.wording, language_of(subject.text()))?, &[]);
            }
            Effect::Escalate(escalation) => {
                let form = Form::Escalation(escalation);
                self.tell_owners(&form.text_for_people(context.team_language), &[]);
                self.tell_agent(&form);
            }
            Effect::ReportStatus => {
                self.outcome.answers.push(Form::Status(state, context).text_for_people(context.language));
                self.tell_agent(&Form::Status(state, context));
            }
            Effect::Chore(chore) => match chore.kind() {
                GuildChoreKind::Publish => CHORES.push(self.commit, "publish", chore),
                GuildChoreKind::CheckLinks | GuildChoreKind::CheckPath => {
                    CHECKS.push(self.commit, &chore.submission_id, chore)
                }
                _ => CHORES.push(self.commit, &chore.submission_id, chore),
            },
            Effect::Row(row) => records::add_row(self.commit, row),
        }
        Some(())
    }

    fn ask_review(&mut self, subject: &Submission, reviewer: &str, again: bool) {
        let (rules, reference, name) = (&self.context.rules, subject.reference(), self.state.name_of(reviewer));
        let ask = |name: String| {
            let phrase = (if again { Say::Reminder } else { Say::ReviewRequest }).with("reference", &reference);
            let phrase =
                (phrase.with_markup("reviewer", name).with("id", &subject.id).with("title", &subject.outline().title))
                    .with_count("hours", rules.review.reassign_hours as usize)
                    .with("characters", rules.rewards.review_characters)
                    .with("points", rules.rewards.review);
            let criteria = (subject.text().fiction && !again).then(|| self.say(subject, Say::StoryCriteria));
            let text = [self.say(subject, phrase)].into_iter().chain(criteria).collect::<Vec<_>>().join(" ");
            self.with_findings(subject, text)
        };
        let (named, mentioned) = (ask(sanitize(name)), self.mention(subject, reviewer).map(ask));
        let choices = [
            (Say::ApproveButton, "approve"),
            (Say::ChangesButton, "changes"),
            (Say::RejectButton, "reject"),
            (Say::DeclineButton, "decline"),
        ];
        let buttons =
            choices.map(|(label, verdict)| self.button(subject, label, format!("/review {reference} {verdict}")));
        self.note(subject, &named);
        self.tell_thread(subject, mentioned.as_ref().unwrap_or(&named), &buttons);
        if !self.tell_in_private(subject, reviewer, &named, &buttons) && !again {
            let phrase = Say::Unreached.with("reviewer", name).with("id", &subject.id).with("member", reviewer);
            self.note(subject, &self.say(subject, phrase.clone()));
            self.tell_owners(&self.context.wording.render(self.context.team_language, phrase), &[]);
        }
    }

    fn ask_approval(&mut self, subject: &Submission) {
        let reference = subject.reference();
        let phrase = match subject.approvers.last() {
            Some(agent) => Say::AwaitsCountersign.with("by", agent),
            None if subject.small_fix.is_some() => Say::FixAwaitsApproval.into(),
            None => Say::AwaitsApproval.into(),
        };
        let text = self.say(subject, phrase.with("reference", &reference).with("title", &subject.outline().title));
        let pending = subject.checking_links.then(|| self.say(subject, Say::CheckingLinks));
        let text = self.with_findings(subject, [text].into_iter().chain(pending).collect::<Vec<_>>().join(" "));
        let buttons = [(Say::ApproveButton, "approve"), (Say::RejectButton, "reject")]
            .map(|(label, choice)| self.button(subject, label, format!("/admin {choice} {reference}")));
        // The owners are asked as well as the agent, so that the pipeline goes on when no model answers.
        self.tell_owners(&text, &buttons);
        self.news(subject, text, &buttons);
        // A small fix is judged by its edits, which the agent is not shown.
        if subject.stage() == Stage::AwaitingApproval && subject.small_fix.is_none() {
            self.tell_agent(&Form::Approval(subject));
        }
    }

    fn show_findings(&mut self, subject: &Submission, is_late: bool) {
        let text = self.with_findings(subject, self.say(subject, Say::Findings.with("reference", subject.reference())));
        // A reviewer who is asked in this very change finds them in the request.
        let asked = subject.reviews.iter().map(|review| review.reviewer.as_str());
        let asked: Vec<&str> = asked.filter(|id| is_late && self.was_asked(subject, id)).collect();
        self.note(subject, &text);
        for member in asked.iter().copied().chain([subject.author.as_str()]) {
            self.tell_in_private(subject, member, &text, &[]);
        }
        let mentions = asked.iter().filter(|_| subject.is_flagged()).filter_map(|id| self.mention(subject, id));
        self.tell_thread(subject, &mentions.chain([text.clone()]).collect::<Vec<_>>().join(" "), &[]);
        let was_with_approver = self.before.submissions.get(&subject.id).is_some_and(|it| {
            !matches!(it.stage(), Stage::Returned | Stage::InReview | Stage::Rejected | Stage::Withdrawn)
        });
        if is_late && was_with_approver {
            self.tell_owners(&text, &[]);
        }
    }

    fn was_asked(&self, subject: &Submission, reviewer: &str) -> bool {
        self.before.submissions.get(&subject.id).is_some_and(|it| it.reviews.iter().any(|it| it.reviewer == reviewer))
    }

    fn announce(&mut self, subject: &Submission) {
        let (outline, context) = (subject.outline(), self.context);
        let author = self.state.byline(subject);
        let url = subject.publication.as_ref().map_or("", |publication| &publication.url);
        let text =
            self.say(subject, Say::Announcement.with("author", author).with("title", &outline.title).with("url", url));
        for (channel, rooms) in context.rules.rooms.iter() {
            if let Some(room) = &rooms.announcements {
                self.post_to(&room_address(channel, rooms, room), &text, &[]);
            }
        }
    }

    fn say(&self, subject: &Submission, phrase: impl Into<Phrase>) -> String {
        self.context.wording.render(language_of(subject.text()), phrase)
    }

    fn button(&self, subject: &Submission, label: Say, command: String) -> Button {
        Button { label: self.say(subject, label), command }
    }

    fn news(&mut self, subject: &Submission, text: String, buttons: &[Button]) {
        self.note(subject, &text);
        self.tell_thread(subject, &text, buttons);
        self.tell_in_private(subject, &subject.author, &text, &[]);
    }

    /// For a member who can't see the thread, because there is none or they are not on its platform. It returns whether
    /// they are reached at all.
    fn tell_in_private(&mut self, subject: &Submission, member_id: &str, text: &str, buttons: &[Button]) -> bool {
        let Some(member) = self.state.members.get(member_id) else { return false };
        if account_in(subject, member).is_some() {
            return true;
        }
        let address = private_address(self.context, member);
        address.inspect(|address| self.post_to(address, text, buttons)).is_some()
    }

    /// A mention on the thread's platform, which notifies them.
    fn mention(&self, subject: &Submission, member_id: &str) -> Option<String> {
        account_in(subject, self.state.members.get(member_id)?).map(|account| format!("<@{}>", account.local_id()))
    }

    fn with_findings(&self, subject: &Submission, text: String) -> String {
        findings::under(text, subject, &self.context.wording, language_of(subject.text()))
    }

    /// Adds news to the outcome, if it is about the submission that the asker named.
    fn note(&mut self, subject: &Submission, text: &str) {
        if self.outcome.subject.as_ref().is_some_and(|asked_about| asked_about.id == subject.id) {
            self.outcome.news.push(text.into());
        }
    }

    fn tell_thread(&mut self, subject: &Submission, text: &str, buttons: &[Button]) {
        let Some(thread) = &subject.thread else { return };
        let name = if subject.text().fiction { Say::StoryThread } else { Say::ArticleThread };
        let name = self.say(subject, name.with("title", &subject.outline().title));
        let address = Address { new_thread_name: truncate(&name, MAX_THREAD_NAME_CHARS), ..thread.clone() };
        let id = format!("{}:{}", self.next_id(), subject.id);
        for post in messages(self.context, &id, &address, text, buttons) {
            POSTS.push(self.commit, &subject.id, &post);
        }
    }

    fn post_to(&mut self, address: &Address, text: &str, buttons: &[Button]) {
        for post in messages(self.context, &self.next_id(), address, text, buttons) {
            self.commit.queue_outbound(&post);
        }
    }

    fn tell_owners(&mut self, text: &str, buttons: &[Button]) {
        let text = format!("{} {text}", self.context.wording.render(self.context.team_language, Say::Emblem));
        let notice = Notice { id: self.next_id(), text, buttons: buttons.into(), ..Notice::default() };
        self.commit.notify_owners(&notice);
    }

    fn tell_agent(&mut self, form: &Form) {
        if let Some(turn) = form.turn(self.context, &self.next_id()) {
            self.commit.queue_turn(&turn);
        }
    }

    fn next_id(&mut self) -> String {
        self.sent += 1;
        format!("guild:{}.{}", self.revision, self.sent)
    }
}
