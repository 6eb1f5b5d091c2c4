//! Turns the rules' effects into posts, notices, turns and chores, in the commit of the change that caused them.

use guildhall_config::guild::GuildRooms;
use guildhall_proto::common::{Address, Button, Notice, Outbound};
use guildhall_proto::workflow::{GuildChoreKind, Submission, SubmissionStage as Stage};
use guildhall_store::{Commit, Queue};

use super::desk::{Done, Setting};
use super::forms::Form;
use super::rules::submission::{Tracked, language_of};
use super::rules::{Effect, State, Transition};
use super::wording::{Phrase, Say, inert};
use super::{CHORES, POSTS, records, report};

const MAX_THREAD_NAME_CHARS: usize = 90;

pub struct Courier<'a> {
    setting: &'a Setting,
    state: &'a State,
    commit: &'a mut Commit,
    /// With `sent`, this names each message once and for all.
    revision: u64,
    sent: usize,
    done: Done,
}

impl<'a> Courier<'a> {
    pub fn new(setting: &'a Setting, state: &'a State, revision: u64, commit: &'a mut Commit) -> Self {
        Self { setting, state, commit, revision, sent: 0, done: Done::default() }
    }

    pub fn carry(mut self, before: &State, next: &Transition) -> Done {
        self.done.subject = next.subject.as_ref().and_then(|id| self.state.submissions.get(id)).cloned();
        for effect in &next.effects {
            self.carry_out(effect);
        }
        for subject in
            records::changed(&before.submissions, &next.state.submissions).filter(|subject| subject.parseable)
        {
            let earlier = before.submissions.get(&subject.id);
            let is_new_text = earlier.is_none_or(|earlier| earlier.revision != subject.revision);
            if is_new_text || earlier.is_some_and(|earlier| earlier.stage != subject.stage) {
                report::parseable(subject, is_new_text).iter().for_each(|block| self.tell_thread(subject, block, &[]));
            }
        }
        self.done
    }

    fn carry_out(&mut self, effect: &Effect) -> Option<()> {
        let (setting, state) = (self.setting, self.state);
        let find = |id: &String| state.submissions.get(id);
        match effect {
            Effect::Answer(phrase) => self.done.answers.push(setting.say(phrase.clone())),
            Effect::TellOwners(phrase) => {
                self.tell_owners(&setting.wording.render(setting.rules.language, phrase.clone()), &[])
            }
            Effect::Report(id) => {
                let subject = find(id)?;
                // The parseable form has the breakdown too, and is terser.
                if !subject.parseable {
                    self.news(subject, report::readable(subject, &setting.wording, language_of(subject.text())), &[]);
                }
            }
            Effect::News(id, phrase) => self.news(find(id)?, self.say(find(id)?, phrase.clone()), &[]),
            Effect::AskReview { id, reviewer, again } => self.ask_review(find(id)?, reviewer, *again),
            Effect::AskApproval(id) => self.ask_approval(find(id)?),
            Effect::Announce(id) => self.announce(find(id)?),
            Effect::ImpactReport(id) => {
                let subject = find(id)?;
                self.news(subject, report::impact(subject, &setting.wording, language_of(subject.text()))?, &[]);
            }
            Effect::Escalate(escalation) => {
                let form = Form::Escalation(escalation);
                self.tell_owners(&form.text(), &[]);
                self.tell_agent(&form);
            }
            Effect::ReportStatus => {
                self.done.answers.push(Form::Status(state).text());
                self.tell_agent(&Form::Status(state));
            }
            Effect::Chore(chore) => {
                let lane = if chore.kind() == GuildChoreKind::Publish { "publish" } else { &chore.submission_id };
                self.commit.push(&CHORES.lane(Queue::ALL, lane), chore);
            }
            Effect::Row(row) => records::add_row(self.commit, row),
        }
        Some(())
    }

    /// A reviewer who is not on the thread's platform is asked in private on their own.
    fn ask_review(&mut self, subject: &Submission, reviewer: &str, again: bool) {
        let (rules, reference) = (&self.setting.rules, subject.reference());
        let accounts = self.state.members.get(reviewer).into_iter().flat_map(|member| &member.accounts);
        let accounts: Vec<(&str, &str)> = accounts.filter_map(|account| account.split_once(':')).collect();
        let here = accounts
            .iter()
            .find(|(channel, _)| subject.thread.as_ref().is_some_and(|thread| thread.channel == *channel));
        let ask = |name: String| {
            let phrase = (if again { Say::Reminder } else { Say::ReviewRequest }).with("reference", &reference);
            let phrase =
                (phrase.with_markup("reviewer", name).with("id", &subject.id).with("title", &subject.outline().title))
                    .with("hours", rules.review.reassign_hours)
                    .with("characters", rules.rewards.review_characters)
                    .with("points", rules.rewards.review);
            let criteria = (subject.text().fiction && !again).then(|| self.say(subject, Say::StoryCriteria));
            [self.say(subject, phrase)].into_iter().chain(criteria).collect::<Vec<_>>().join(" ")
        };
        let named = ask(inert(self.state.name_of(reviewer)));
        let mentioned = here.map(|(_, user)| ask(format!("<@{user}>")));
        let choices = [(Say::ApproveButton, "approve"), (Say::ChangesButton, "changes"), (Say::RejectButton, "reject")];
        let buttons =
            choices.map(|(label, verdict)| self.button(subject, label, format!("/review {reference} {verdict}")));
        let elsewhere = accounts.iter().find_map(|(channel, user)| Some((channel, user, rules.rooms.on(channel)?)));
        if let (None, Some((channel, user, rooms))) = (here, elsewhere) {
            let (channel, user_id, account_id) = (channel.to_string(), user.to_string(), rooms.account_id.clone());
            self.tell_place(&Address { channel, account_id, user_id, ..Address::default() }, &named, &buttons);
        }
        self.note(subject, &named);
        self.tell_thread(subject, &mentioned.unwrap_or(named), &buttons);
    }

    fn ask_approval(&mut self, subject: &Submission) {
        let reference = subject.reference();
        let phrase = match subject.approvers.last() {
            Some(agent) => Say::AwaitsCountersign.with("by", agent),
            None => Say::AwaitsApproval.into(),
        };
        let text = self.say(subject, phrase.with("reference", &reference).with("title", &subject.outline().title));
        let buttons = [(Say::ApproveButton, "approve"), (Say::RejectButton, "reject")]
            .map(|(label, choice)| self.button(subject, label, format!("/admin {choice} {reference}")));
        // The owners are asked beside the agent, so that nothing depends on a model's answering.
        self.tell_owners(&text, &buttons);
        self.news(subject, text, &buttons);
        if subject.stage() == Stage::AwaitingApproval {
            self.tell_agent(&Form::Approval(subject));
        }
    }

    fn announce(&mut self, subject: &Submission) {
        let (outline, setting) = (subject.outline(), self.setting);
        let persona = outline.fields.get("persona").filter(|_| subject.text().fiction);
        let author = persona.map_or(self.state.name_of(&subject.author), String::as_str);
        let url = subject.publication.as_ref().map_or("", |publication| &publication.url);
        let text =
            self.say(subject, Say::Announcement.with("author", author).with("title", &outline.title).with("url", url));
        for (channel, rooms) in setting.rules.rooms.iter() {
            if let Some(room) = &rooms.announcements {
                self.tell_place(&room_address(channel, rooms, room), &text, &[]);
            }
        }
    }

    fn say(&self, subject: &Submission, phrase: impl Into<Phrase>) -> String {
        self.setting.wording.render(language_of(subject.text()), phrase)
    }

    fn button(&self, subject: &Submission, label: Say, command: String) -> Button {
        Button { label: self.say(subject, label), command }
    }

    fn news(&mut self, subject: &Submission, text: String, buttons: &[Button]) {
        self.note(subject, &text);
        self.tell_thread(subject, &text, buttons);
    }

    fn note(&mut self, subject: &Submission, text: &str) {
        if self.done.subject.as_ref().is_some_and(|asked_about| asked_about.id == subject.id) {
            self.done.news.push(text.into());
        }
    }

    fn tell_thread(&mut self, subject: &Submission, text: &str, buttons: &[Button]) {
        let Some(thread) = &subject.thread else { return };
        let kind = if subject.text().fiction { "Fiction" } else { "GEO QA" };
        let name = format!("[{kind}] {}", inert(&subject.outline().title));
        let address =
            Address { new_thread_name: name.trim().chars().take(MAX_THREAD_NAME_CHARS).collect(), ..thread.clone() };
        let id = format!("{}:{}", self.next_id(), subject.id);
        for post in messages(self.setting, &id, &address, text, buttons) {
            self.commit.push(&POSTS.lane(Queue::ALL, &subject.id), &post);
        }
    }

    fn tell_place(&mut self, address: &Address, text: &str, buttons: &[Button]) {
        for post in messages(self.setting, &self.next_id(), address, text, buttons) {
            self.commit.queue_outbound(&post);
        }
    }

    fn tell_owners(&mut self, text: &str, buttons: &[Button]) {
        let text = format!("{} {text}", self.setting.say(Say::Emblem));
        let notice = Notice { id: self.next_id(), text, buttons: buttons.into(), ..Notice::default() };
        self.commit.notify_owners(&notice);
    }

    fn tell_agent(&mut self, form: &Form) {
        if let Some(turn) = form.turn(self.setting, &self.next_id()) {
            self.commit.queue_turn(&turn);
        }
    }

    fn next_id(&mut self) -> String {
        self.sent += 1;
        format!("guild:{}.{}", self.revision, self.sent)
    }
}

/// One text as its posts, named `<id>#<part>`, with the buttons under the last.
pub fn messages(setting: &Setting, id: &str, address: &Address, text: &str, buttons: &[Button]) -> Vec<Outbound> {
    let post = |(part, text)| Outbound {
        id: format!("{id}#{part}"),
        address: Some(address.clone()),
        text,
        ..Outbound::default()
    };
    let mut posts: Vec<Outbound> = (1..).zip(report::parts(&setting.say(Say::Emblem), text)).map(post).collect();
    if let Some(last) = posts.last_mut() {
        last.buttons = buttons.into();
    }
    posts
}

/// The submission whose thread a post is for.
pub fn submission_of(post: &Outbound) -> &str {
    post.id.rsplit(['#', ':']).nth(1).unwrap_or_default()
}

/// A Telegram room may be one topic of a group.
pub fn room_address(channel: &str, rooms: &GuildRooms, room: &str) -> Address {
    let (conversation, topic) = room.split_once(":topic:").unwrap_or((room, ""));
    Address {
        channel: channel.into(),
        account_id: rooms.account_id.clone(),
        conversation_id: conversation.into(),
        thread_id: topic.into(),
        ..Address::default()
    }
}
