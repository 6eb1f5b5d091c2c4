//! The guild's inbox: submissions and commands from chat. Each ends in a change, an answer or a refusal.

pub mod answers;
mod attachments;
mod command;
mod envelope;

use std::sync::Arc;

use guildhall_config::guild::{GuildCommand, NAME};
use guildhall_proto::common::{Address, Event, OutboundFile};
use guildhall_proto::workflow::{GuildIntent, GuildMessage, Submission};
use guildhall_rpc::failure_kind;
use guildhall_store::{Commit, Job};
use tonic::Code;

use self::command::Command;
use crate::context::Context;
use crate::dispatch::Outcome;
use crate::engine::Engine;
use crate::error::GuildError;
use crate::manuscript::Draft;
use crate::rules::Actor;
use crate::rules::submission::SubmissionExt;
use crate::wording::{Phrase, Say};
use crate::{act, posts, records, report, submit};

/// How often a message is tried while a service that it needs is unavailable. After that, its sender is told.
const TRIES: u64 = 12;

/// A message that is being handled.
struct Inbound<'a> {
    engine: &'a Engine,
    context: Context,
    job: &'a Job,
    message: &'a GuildMessage,
    event: &'a Event,
    actor: Actor,
    reply_address: Address,
    /// The submission in whose thread the message was posted.
    here: Option<String>,
}

pub async fn handle(engine: Arc<Engine>, job: Job, message: GuildMessage) -> Result<(), GuildError> {
    let event = message.event.clone().unwrap_or_default();
    let context = engine.context()?.answering(&event);
    let mut reply_address = event.reply_address.clone().unwrap_or_default();
    if let Some(rooms) = context.rules.rooms.on(&event.channel).filter(|_| !event.is_direct()) {
        reply_address.account_id.clone_from(&rooms.account_id);
    }
    let here = records::submission_at(&engine.store, Some(&reply_address)).await?;
    let actor = context.sender_of(&event);
    let inbound =
        Inbound { engine: &engine, context, job: &job, message: &message, event: &event, actor, reply_address, here };

    let handled =
        if message.intent() == GuildIntent::Command { inbound.command().await } else { inbound.submit().await };
    let refusal = match handled {
        Ok(()) => return Ok(()),
        Err(GuildError::Refused(refusal)) => refusal,
        Err(error) => {
            let status = error.into_status(&inbound.context);
            let may_pass = failure_kind(&status).is_transient() || status.code() == Code::ResourceExhausted;
            if may_pass && job.tries() < TRIES {
                return Err(status.into());
            }
            Say::Unavailable.with("cause", status.message())
        }
    };
    let text = inbound.context.say(refusal.clone());
    inbound
        .end_with(&if message.parseable { report::parseable_refusal(&refusal, &text) } else { text }, Vec::new())
        .await
}

impl Inbound<'_> {
    async fn command(&self) -> Result<(), GuildError> {
        let GuildMessage { command, rest, .. } = self.message;
        let command = GuildCommand::named(command).ok_or(Phrase::from(Say::NoText))?;
        match command::parse(command, rest, &self.event.channel, self.here.as_deref())? {
            Command::Ask(question) => {
                let (text, files) = answers::answer(self.engine, &self.context, &self.actor, question).await?;
                self.end_with(&text, files).await
            }
            Command::Act(action) => {
                let on_commit = |commit: &mut Commit, outcome: &Outcome| self.reply_and_finish(commit, outcome);
                act::act(self.engine, &self.context, self.actor.clone(), action, on_commit).await.map(drop)
            }
        }
    }

    async fn submit(&self) -> Result<(), GuildError> {
        // A stranger's files are not even read.
        let (_, state) = records::load(&self.engine.store, &self.engine.roster, &[], None).await?;
        self.actor.principal(&state)?.require_creator()?;
        let envelope = envelope::open(&self.message.rest)?;
        let replaces = envelope.id.or_else(|| self.here.clone());
        if replaces.is_none() && self.message.intent() == GuildIntent::Resubmission {
            return Err(Say::Usage.with("usage", r#"`RESUBMIT: {"submissionId": "SUB-001"}`"#).into());
        }
        let required = &self.context.rules.submissions.required_attachments;
        let (attached, files) = attachments::read(self.engine, self.message, required).await?;
        let draft = Draft {
            text: attached.or(envelope.text).unwrap_or_default(),
            files,
            fiction: self.message.intent() == GuildIntent::Fiction,
            header: envelope.header,
            changes: envelope.changes,
            replaces,
            thread: Some(self.reply_address.clone()),
            parseable: self.message.parseable,
            ..Draft::default()
        };
        let on_commit = |commit: &mut Commit, outcome: &Outcome| self.reply_and_finish(commit, outcome);
        Box::pin(submit::submit(self.engine, &self.context, self.actor.clone(), draft, on_commit)).await.map(drop)
    }

    /// Someone who acts outside a submission's thread does not see its news, and so gets its summary.
    fn reply_and_finish(&self, commit: &mut Commit, outcome: &Outcome) {
        let elsewhere = outcome.subject.iter().filter(|subject| !self.sees_news_of(subject));
        let lines: Vec<_> =
            outcome.answers.iter().cloned().chain(elsewhere.map(|it| self.context.say(it.summary()))).collect();
        if !lines.is_empty() {
            self.reply(commit, &lines.join("\n"), Vec::new());
        }
        commit.finish(self.job);
    }

    fn sees_news_of(&self, subject: &Submission) -> bool {
        let (Some(thread), here) = (&subject.thread, &self.reply_address) else { return false };
        let shares_room = (&thread.channel, &thread.conversation_id) == (&here.channel, &here.conversation_id);
        thread == here || self.here.as_ref() == Some(&subject.id) || shares_room && posts::has_topics(here)
    }

    async fn end_with(&self, text: &str, files: Vec<OutboundFile>) -> Result<(), GuildError> {
        let mut commit = Commit::new();
        self.reply(&mut commit, text, files);
        Ok(commit.finish(self.job).run(&self.engine.store).await?)
    }

    fn reply(&self, commit: &mut Commit, text: &str, files: Vec<OutboundFile>) {
        let id = format!("{}/{NAME}", self.event.message_id);
        let mut posts = posts::messages(&self.context, &id, &self.reply_address, text, &[]);
        if let Some(first) = posts.first_mut() {
            (first.files, first.as_reply) = (files, true);
        }
        for post in &posts {
            commit.queue_outbound(post);
        }
    }
}
