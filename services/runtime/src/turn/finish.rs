//! The one commit that ends a turn: transcript, reply, result, and the inbox moving on.

use guildhall_config::catalogue::DEMO_MODEL;
use guildhall_domain::InvalidAudience;
use guildhall_proto::common::{Outbound, Turn, TurnResult, TurnStatus, Usage};
use guildhall_proto::runtime::{Exchange, Session, Told};
use guildhall_store::runtime::{idle_runs, session_index, session_moves};
use guildhall_store::{Commit, Job, Queue, Store, StoreError};
use guildhall_text::say;
use serde_json::json;
use tracing::{Span, info, warn};

use super::agent_loop::AgentLoop;
use super::context::{TurnContext, is_stateless};
use super::conversation::Conversation;
use super::ending::Ending;
use super::leased_commit::LeasedCommit;
use super::{TurnError, compaction, reply_files, screening, verdicts};
use crate::budget::add_usage;
use crate::guard::{idle, receipts};
use crate::preview::Preview;
use crate::prompt::Toolset;
use crate::reply::directives::{self, Directed};
use crate::text::paragraphs;
use crate::{reply, sessions, steps};

/// What is left of a turn once its loop is over.
struct Finish<'a> {
    context: &'a TurnContext<'a>,
    conversation: Conversation<'a>,
    commit: LeasedCommit<'a>,
    preview: Preview,
    usage: Usage,
    was_too_long: bool,
}

pub async fn commit(agent_loop: AgentLoop<'_>, ending: Ending) -> Result<(), TurnError> {
    let AgentLoop { context, conversation, mut commit, preview, mut model_calls, checkpoints, .. } = agent_loop;
    if let Some(unneeded) = &mut model_calls.held_ahead {
        unneeded.settle(&mut commit);
    }
    checkpoints.remove(&mut commit);
    let (usage, was_too_long) = (model_calls.usage, model_calls.was_too_long());
    Finish { context, conversation, commit, preview, usage, was_too_long }.run(ending).await
}

/// Fails a turn whose audience can't be read. Nothing is posted, since nobody is known to be allowed to read it.
pub async fn without_audience(
    store: &Store,
    job: &Job,
    turn: &Turn,
    error: &InvalidAudience,
) -> Result<(), StoreError> {
    warn!(turn = turn.id, "a turn can't run: {error}");
    let (status, end_time) = (TurnStatus::Failed.into(), Some(guildhall_proto::now()));
    let result = TurnResult { status, text: error.to_string(), end_time, ..TurnResult::default() };
    let mut commit = Commit::new();
    store_result(&mut commit, job, turn, &result, turn.cause.is_some());
    commit.release_journal(turn).finish(job).run(store).await
}

/// Stores a turn's result, and tells the services that wait for it.
fn store_result(commit: &mut Commit, job: &Job, turn: &Turn, result: &TurnResult, may_lead_to_turns: bool) {
    commit.end_turn(job, turn, result);
    if may_lead_to_turns {
        commit.push(&Queue::ROUTER.lane(Queue::ALL, &turn.audience), &turn.id);
    }
    if !turn.report_to.is_empty() {
        commit.push(&Queue::WORKFLOW.lane(Queue::ALL, &turn.report_to), &turn.id);
    }
}

/// What a person's chat needs, beside the reply and the remark, to show a turn once its result is no longer stored.
fn told(context: &TurnContext, ending: &Ending, result: &TurnResult) -> Option<Told> {
    let is_as_written = result.text == paragraphs([ending.reply.as_str(), &ending.remark]);
    let told = Told {
        status: result.status,
        text: (!is_as_written).then(|| result.text.clone()),
        paths: result.files.iter().map(|file| file.path.clone()).collect(),
        is_in_chat: context.turn.is_shown_in_chat(),
    };
    let is_usual = told == Told { status: TurnStatus::Answered.into(), ..Told::default() };
    let has_reader = told.is_in_chat || !(context.audience.is_room() || context.is_reported());
    (has_reader && !is_usual).then_some(told)
}

impl Finish<'_> {
    async fn run(mut self, mut ending: Ending) -> Result<(), TurnError> {
        let (context, turn) = (self.context, self.context.turn);
        // Reported work is judged on the model's text alone, which is compared with the journal itself.
        let is_chat = !context.is_reported() || turn.reply_address.is_some();
        if is_chat && !context.is_upkeep() {
            ending = ending.with_remark(&self.receipts_line());
        }
        let directed = if directives::apply_to(turn) {
            directives::parse(&ending.reply)
        } else {
            Directed { text: ending.reply.clone(), ..Directed::default() }
        };
        if let Some(secret) =
            context.leaks.found_in(&directed.text, &[], Toolset::NONE).filter(|_| directed.text != ending.reply)
        {
            return Box::pin(self.run(screening::withhold(context, secret).await?)).await;
        }
        let (files, unsent) = reply_files::check(context, &directed).await?;
        ending = ending.with_remark(&unsent);
        if !ending.remark.is_empty() {
            ending.remark = context.leaks.masked(ending.remark);
        }
        let mut result = TurnResult { files, ..self.result(&ending, &directed.text, is_chat) };
        if context.is_gated() && self.has_acted() {
            self.pass_gate(&mut ending, &mut result).await?;
        }
        // The result stays whole, since hand-offs and workflows read it.
        let post = reply::not_yet_posted(&result.text, steps::posted_here(self.conversation.steps()));
        let verdicts = verdicts::add(context, &mut self.commit, &mut ending, &mut result);
        let post = paragraphs([if ending.is_posted { post.as_str() } else { "" }, &verdicts]);
        if !(post.is_empty() && result.files.is_empty()) && turn.reply_address.is_some() {
            result.delivery_id = format!("{}/reply", turn.id);
        }
        self.preview.withdraw_unless_start_of(&result.text).await;
        self.trace(&ending, &result);
        let cancel_buttons = steps::cancel_buttons(self.conversation.steps(), context.language);
        let buttons = ending.buttons.drain(..).chain(cancel_buttons).collect();
        let mut outbound = Outbound {
            id: result.delivery_id.clone(),
            address: turn.reply_address.clone(),
            text: post,
            agent_id: turn.agent_id.clone(),
            turn_id: turn.id.clone(),
            files: result.files.clone(),
            buttons,
            as_reply: directed.reply_to.is_some(),
            // What code says alone is never outside text.
            is_unexposed: ending.is_unexposed() || (ending.reply.is_empty() && verdicts.is_empty()),
            // The runtime that this one took over from may have begun a preview.
            ends_preview: self.preview.is_in_chat() || context.job.is_takeover(),
            ..Outbound::default()
        };
        if let Some((address, id)) = outbound.address.as_mut().zip(directed.reply_to.filter(|id| !id.is_empty())) {
            address.reply_to_id = id;
        }
        // A reported turn's last reply is in its journal, though it is no step.
        let has_journal = !self.conversation.steps().is_empty() || context.is_reported();
        if !self.update_session(ending, &result) && has_journal {
            self.commit.release_journal(turn);
        }

        if outbound.address.is_some() && (!outbound.id.is_empty() || outbound.ends_preview) {
            self.commit.queue_outbound(&outbound);
        }
        let is_room = context.audience.is_room();
        let may_lead_to_turns = (is_room || turn.cause.is_some()) && !context.is_in_background();
        store_result(&mut self.commit, context.job, turn, &result, may_lead_to_turns);
        for joined in &self.conversation.joined {
            // An API caller gets the shared answer. A chat has had it once already.
            let mut shared = TurnResult { usage: None, files: Vec::new(), ..result.clone() };
            if joined.reply_address.is_some() {
                (shared.status, shared.text) = (TurnStatus::Silent.into(), String::new());
            }
            store_result(&mut self.commit, context.job, joined, &shared, is_room);
        }
        self.commit.finish_entries(context.job, self.conversation.exchange.turn_ids.len());
        Ok(self.commit.run(context.store).await?)
    }

    /// Whether the model was given the message, and used a tool.
    fn has_acted(&self) -> bool {
        !self.conversation.exchange.inputs.is_empty() && !self.conversation.steps().is_empty()
    }

    fn receipts_line(&self) -> String {
        let (context, steps) = (self.context, self.conversation.steps());
        let has_message = !self.conversation.exchange.inputs.is_empty();
        if !has_message && steps.is_empty() {
            return String::new();
        }
        let setting = context.agent.receipts.or(context.config.agents.defaults.receipts);
        // A turn that is given up at a takeover never learns how its last call ended.
        let cut_off = steps::next_call(steps).filter(|_| !has_message).map(|(.., call)| call);
        receipts::line(steps, context.turn.cause.as_ref(), cut_off, setting.unwrap_or_default(), context.language)
    }

    /// The workflow service holds a gated reply, and posts it once it is verified. It never holds a failure.
    async fn pass_gate(&self, ending: &mut Ending, result: &mut TurnResult) -> Result<(), TurnError> {
        let is_answer = ending.status == TurnStatus::Answered;
        let reply = if is_answer { result.text.clone() } else { String::new() };
        let notice = self.context.runtime.peers.hold_turn(&self.context.id, reply).await?;
        if !notice.is_empty() && ending.status != TurnStatus::Silent {
            ending.remark = paragraphs([ending.remark.as_str(), &notice]);
            result.text = if is_answer { notice } else { ending.remark.clone() };
        }
        Ok(())
    }

    /// `reply` is the model's, without its directives.
    fn result(&self, ending: &Ending, reply: &str, is_chat: bool) -> TurnResult {
        let needs = |emoji: &&str| is_chat && !reply.is_empty() && !reply.starts_with(emoji);
        let reply = match self.conversation.greeting().filter(needs) {
            Some(emoji) => format!("{emoji} {reply}"),
            None => reply.to_owned(),
        };
        let is_demo = ending.model == DEMO_MODEL && !reply.is_empty();
        let label = if is_demo { say!(self.context.language, "demo-label") } else { String::new() };
        TurnResult {
            status: ending.status.into(),
            text: paragraphs([reply.as_str(), &ending.remark, &label]),
            usage: Some(self.usage),
            model: ending.model.clone(),
            delivery_id: String::new(),
            end_time: Some(guildhall_proto::now()),
            provenance: ending.provenance.clone(),
            files: Vec::new(),
        }
    }

    /// Counts idle runs, and adds the turn to the transcript if it is kept. Says whether that holds its journal.
    fn update_session(&mut self, ending: Ending, result: &TurnResult) -> bool {
        let (context, turn, went_well) = (self.context, self.context.turn, ending.went_well());
        let was_idle = self.count_idle_run(&ending);
        if context.is_automatic_compaction() {
            self.conversation.transcript.set_compacting(&mut self.commit, false);
        }
        // Whatever tools have done is kept, even in a turn that then failed.
        if !(ending.is_kept || self.has_acted()) || was_idle || is_stateless(turn) || context.is_upkeep() {
            for turn in std::iter::once(turn).chain(&self.conversation.joined) {
                session_index::add_unkept_turn(&mut self.commit, &context.audience, &context.agent_id, &turn.turn_id());
            }
            return false;
        }
        // This uses the latest config, which may have changed while the turn ran.
        if sessions::is_misplaced(context.runtime.feed.current().config(), turn, &context.audience) {
            session_moves::request_sorting(&mut self.commit);
        }
        let (info, told) = (self.session_info(&ending.model), told(context, &ending, result));
        let Conversation { transcript, exchange, .. } = &mut self.conversation;
        let exchange = Exchange {
            turn_ids: exchange.turn_ids.clone(),
            end_time: info.update_time,
            inputs: std::mem::take(&mut exchange.inputs),
            steps: std::mem::take(&mut exchange.steps),
            reply: ending.reply,
            remark: ending.remark,
            reply_state: ending.state,
            reply_provenance: ending.reply_provenance,
            backdrop: Some(sessions::backdrop::of_next(&transcript.summary, &transcript.exchanges)),
            told,
        };
        // A failed turn may be tried again, and its journal then changes.
        let journal = Some(&context.id).filter(|_| ending.status != TurnStatus::Failed);
        let holds_journal = transcript.append(&mut self.commit, exchange, journal, &info, context.retention());
        // A paused turn goes on from its steps, so they must not be replaced by a summary.
        if let Some(fixed_bytes) = ending.fixed_bytes.filter(|_| went_well && !ending.is_paused) {
            compaction::queue_if_due(context, transcript, &mut self.commit, fixed_bytes, self.was_too_long);
        }
        holds_journal
    }

    /// Says whether this was a scheduled run that found nothing to do.
    fn count_idle_run(&mut self, ending: &Ending) -> bool {
        let (turn, agent) = (self.context.turn, &self.context.agent_id);
        if idle::is_scheduled(turn) && ending.went_well() {
            if ending.status == TurnStatus::Silent && idle::stayed_local(self.conversation.steps()) {
                idle_runs::add(&mut self.commit, agent, idle::schedule(turn));
                return true;
            }
            idle_runs::reset(&mut self.commit, agent, idle::schedule(turn));
        } else if turn.cause.is_none() && turn.sender.is_some() {
            // A person has written to the agent, so its schedules may have something new to do.
            idle_runs::reset_all(&mut self.commit, agent);
        }
        false
    }

    fn session_info(&self, model: &str) -> Session {
        let (turn, before) = (self.context.turn, self.conversation.transcript.info.clone().unwrap_or_default());
        let mut usage = before.usage.unwrap_or_default();
        add_usage(&mut usage, &self.usage);
        Session {
            session_key: turn.session_key.clone(),
            audience: turn.audience.clone(),
            agent_id: turn.agent_id.clone(),
            channel: turn.channel.clone(),
            update_time: Some(guildhall_proto::now()),
            turns: before.turns + 1,
            usage: Some(usage),
            model: if model.is_empty() { before.model } else { model.to_owned() },
            room_config_path: turn.room_config_path.clone(),
        }
    }

    fn trace(&self, ending: &Ending, result: &TurnResult) {
        let (span, turn) = (Span::current(), self.context.turn);
        span.record("guildhall.turn.status", ending.status.as_str_name());
        if ending.status == TurnStatus::Failed {
            span.record("otel.status_code", "error");
        }
        if matches!(ending.status, TurnStatus::Failed | TurnStatus::Refused) {
            info!(turn = turn.id, "a turn ended with no answer: {}", ending.remark.replace('\n', " "));
        }
        if !span.is_disabled() && guildhall_rpc::telemetry::captures_content(&self.context.snapshot.env) {
            let said = |role, text| json!([{"role": role, "parts": [{"type": "text", "content": text}]}]).to_string();
            span.record("gen_ai.input.messages", said("user", &turn.text));
            span.record("gen_ai.output.messages", said("assistant", &result.text));
        }
    }
}
