//! The guild's inbox: submissions and commands from chat. Each ends in a change, an answer or a refusal.

pub mod answers;
mod attachments;
mod command;
mod envelope;

use std::sync::Arc;

use guildhall_config::Config;
use guildhall_config::guild::GuildLanguage;
use guildhall_proto::common::{Address, Event, OutboundFile, PeerKind};
use guildhall_proto::workflow::{GuildIntent, GuildMessage, Submission};
use guildhall_store::{Commit, Job};
use tonic::Code;

use self::command::Command;
use super::desk::{Desk, Done, Failure, Setting};
use super::manuscript::Draft;
use super::rules::submission::Tracked;
use super::rules::{Actor, Input};
use super::wording::Say;
use super::{posts, records, report};

/// How often a message is tried while a service that it needs is away, before its sender is told.
const TRIES: u64 = 12;

struct Visit<'a> {
    desk: &'a Desk,
    setting: Setting,
    job: &'a Job,
    message: &'a GuildMessage,
    event: &'a Event,
    actor: Actor,
    reply_address: Address,
    /// The submission in whose thread the message was posted.
    here: Option<String>,
}

pub async fn handle(desk: Arc<Desk>, job: Job) -> Result<(), Failure> {
    let message: GuildMessage = job.entry()?;
    let event = message.event.clone().unwrap_or_default();
    let mut setting = desk.setting()?;
    if event.text.contains(|c| matches!(c, '가'..='힣')) {
        setting.language = GuildLanguage::Ko;
    }
    let mut reply_address = event.reply_address.clone().unwrap_or_default();
    let is_direct = event.peer.as_ref().is_some_and(|peer| peer.kind() == PeerKind::Direct);
    if let Some(rooms) = setting.rules.rooms.on(&event.channel).filter(|_| !is_direct) {
        reply_address.account_id.clone_from(&rooms.account_id);
    }
    let here = records::thread_owner(&desk.store, Some(&reply_address)).await?;
    let actor = actor_of(setting.snapshot.config(), &event);
    let visit = Visit { desk: &desk, setting, job: &job, message: &message, event: &event, actor, reply_address, here };

    let handled = if message.intent() == GuildIntent::Command { visit.command().await } else { visit.submit().await };
    let refusal = match handled {
        Ok(()) => return Ok(()),
        Err(Failure::Refused(refusal)) => refusal,
        Err(Failure::Broken(status)) if is_passing(status.code()) && job.lease.fence < TRIES => {
            return Err(status.into());
        }
        Err(Failure::Broken(status)) => Say::Unavailable.with("cause", status.message()),
    };
    let text = visit.setting.say(refusal.clone());
    visit.end_with(&if message.parseable { report::parseable_refusal(&refusal, &text) } else { text }, Vec::new()).await
}

pub fn actor_of(config: &Config, event: &Event) -> Actor {
    let sender = event.sender.clone().unwrap_or_default();
    let account = format!("{}:{}", event.channel, sender.id);
    if sender.is_bot { Actor::Bot(account) } else { Actor::Person { is_owner: config.is_owner(&account), account } }
}

fn is_passing(code: Code) -> bool {
    matches!(code, Code::Unavailable | Code::DeadlineExceeded | Code::Aborted | Code::ResourceExhausted)
}

impl Visit<'_> {
    async fn command(&self) -> Result<(), Failure> {
        let GuildMessage { command, rest, .. } = self.message;
        match command::parse(command, rest, &self.event.channel, self.here.as_deref())? {
            Command::Ask(question) => {
                let (text, files) = answers::answer(self.desk, &self.setting, &self.actor, question).await?;
                self.end_with(&text, files).await
            }
            Command::Act(action) => {
                let seal = |commit: &mut Commit, done: &Done| self.seal(commit, done);
                self.desk.change(&self.setting, Input::Act(self.actor.clone(), action), seal).await.map(drop)
            }
        }
    }

    async fn submit(&self) -> Result<(), Failure> {
        // A stranger's files are not even read.
        let (_, state) = records::load(&self.desk.store, &[], None).await?;
        self.actor.standing(&state)?.require_creator()?;
        let envelope = envelope::open(&self.message.rest)?;
        let replaces = envelope.id.or_else(|| self.here.clone());
        if replaces.is_none() && self.message.intent() == GuildIntent::Resubmission {
            return Err(Say::Usage.with("usage", r#"`RESUBMIT: {"submissionId": "SUB-001"}`"#).into());
        }
        let required = &self.setting.rules.submissions.required_attachments;
        let (attached, files) = attachments::read(self.desk, self.message, required).await?;
        let draft = Draft {
            text: attached.or(envelope.text).unwrap_or_default(),
            files,
            fiction: self.message.intent() == GuildIntent::Fiction,
            header: envelope.header,
            changes: envelope.changes,
            replaces,
            thread: Some(self.reply_address.clone()),
            parseable: self.message.parseable,
        };
        let seal = |commit: &mut Commit, done: &Done| self.seal(commit, done);
        self.desk.submit(&self.setting, self.actor.clone(), draft, seal).await.map(drop)
    }

    /// Someone who acts away from a submission's thread is told where it now stands.
    fn seal(&self, commit: &mut Commit, done: &Done) {
        let elsewhere = done.subject.iter().filter(|subject| !self.sees_news_of(subject));
        let lines: Vec<_> =
            done.answers.iter().cloned().chain(elsewhere.map(|it| self.setting.say(it.summary()))).collect();
        if !lines.is_empty() {
            self.reply(commit, &lines.join("\n"), Vec::new());
        }
        commit.finish(self.job);
    }

    fn sees_news_of(&self, subject: &Submission) -> bool {
        let (Some(thread), here) = (&subject.thread, &self.reply_address) else { return false };
        let shares_room = (&thread.channel, &thread.conversation_id) == (&here.channel, &here.conversation_id);
        thread == here || self.here.as_ref() == Some(&subject.id) || shares_room && here.channel == "telegram"
    }

    async fn end_with(&self, text: &str, files: Vec<OutboundFile>) -> Result<(), Failure> {
        let mut commit = Commit::new();
        self.reply(&mut commit, text, files);
        Ok(commit.finish(self.job).run(&self.desk.store).await?)
    }

    fn reply(&self, commit: &mut Commit, text: &str, files: Vec<OutboundFile>) {
        let id = format!("{}/guild", self.event.message_id);
        let mut posts = posts::messages(&self.setting, &id, &self.reply_address, text, &[]);
        if let Some(first) = posts.first_mut() {
            (first.files, first.as_reply) = (files, true);
        }
        for post in &posts {
            commit.queue_outbound(post);
        }
    }
}
