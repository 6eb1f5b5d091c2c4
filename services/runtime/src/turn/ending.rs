//! The one commit that ends a turn: transcript, reply, result, and the inbox moving on.

use guildhall_config::catalogue::DEMO_MODEL;
use guildhall_proto::common::{Button, Outbound, Provenance, ProviderState, Turn, TurnResult, TurnStatus};
use guildhall_proto::runtime::{Exchange, Session};
use guildhall_store::Queue;
use serde_json::json;
use tracing::{Span, info};

use super::{Run, Setback, compaction, is_stateless};
use crate::budget::add_usage;
use crate::guard::{idle, receipts, reply, steps};
use crate::models::NoAnswer;
use crate::prompt::system::is_room;
use crate::sessions;
use crate::text::paragraphs;

const DEMO_LABEL: &str = "(Demo: a tiny local model wrote this. Put a provider's key in .env \
    for real answers.)";

/// How a turn ends.
pub(super) struct Ending {
    pub status: TurnStatus,
    /// The model's words.
    pub reply: String,
    /// Code's words, after the model's or in their place.
    pub remark: String,
    pub model: String,
    /// What the provider wants back with the reply.
    pub state: Option<ProviderState>,
    pub buttons: Vec<Button>,
    /// Whether an owner may continue the turn.
    pub is_paused: bool,
    pub is_posted: bool,
    /// Whether the transcript gets it, so that the model sees it in later turns.
    pub is_kept: bool,
    /// The size of the system prompt and the tools, if the model was asked.
    pub fixed_bytes: Option<usize>,
    /// Verdicts that have waited for this caller.
    pub untold: Vec<String>,
    pub provenance: Option<Provenance>,
}

impl Ending {
    pub fn by_code(status: TurnStatus, remark: String) -> Self {
        let (reply, model, state, buttons, is_paused) = Default::default();
        Self {
            status,
            reply,
            remark,
            model,
            state,
            buttons,
            is_paused,
            is_posted: true,
            is_kept: false,
            fixed_bytes: None,
            untold: Vec::new(),
            provenance: None,
        }
    }

    /// `reply` is what a person may see. An empty one is chosen silence.
    pub fn replied(reply: String, model: String) -> Self {
        let status = if reply.is_empty() { TurnStatus::Silent } else { TurnStatus::Answered };
        Self { reply, model, ..Self::by_code(status, String::new()).kept() }
    }

    /// What came after the turn speaks in its place.
    pub fn overruled(why: &str) -> Self {
        Self::by_code(TurnStatus::Refused, why.to_owned()).kept().unposted()
    }

    pub fn kept(self) -> Self {
        Self { is_kept: true, ..self }
    }

    pub fn unposted(self) -> Self {
        Self { is_posted: false, ..self }
    }

    /// Silence stays silent.
    pub fn remarking(self, more: &str) -> Self {
        if self.status == TurnStatus::Silent {
            self
        } else {
            Self { remark: paragraphs([self.remark.as_str(), more]), ..self }
        }
    }
}

impl Run<'_> {
    pub(super) async fn end(mut self, mut ending: Ending) -> Result<(), Setback> {
        let turn = self.turn;
        // A step of work is judged on the model's text alone, against the journal itself.
        let is_chat = turn.report_to.is_empty() || turn.reply_address.is_some();
        let (was_heard, steps) = (!self.exchange.inputs.is_empty(), &self.exchange.steps);
        if is_chat && (was_heard || !steps.is_empty()) && turn.command != compaction::COMMAND {
            let setting = self.agent.receipts.or(self.snapshot.config().agents.defaults.receipts);
            // A turn that is given up at a takeover never learns how its last call ended.
            let cut_off = steps::next_call(steps).filter(|_| !was_heard).map(|(.., call)| call);
            let decided = turn.cause.as_ref().and_then(|cause| cause.decided_result.as_ref());
            ending = ending.remarking(&receipts::line(steps, decided, cut_off, setting.unwrap_or_default()));
        }
        if !ending.remark.is_empty() {
            ending.remark = self.leaks.masked(ending.remark);
        }
        let mut result = self.result(&ending, is_chat);
        if self.is_gated() && !self.exchange.inputs.is_empty() && !self.exchange.steps.is_empty() {
            self.pass_gate(&mut ending, &mut result).await?;
        }
        // The result stays whole, since hand-offs and workflows read it.
        let post = reply::not_yet_posted(&result.text, steps::posted_here(&self.exchange.steps));
        let verdicts = self.add_verdicts(&mut ending, &mut result);
        let post = paragraphs([if ending.is_posted { post.as_str() } else { "" }, &verdicts]);
        if !post.is_empty() && turn.reply_address.is_some() {
            result.delivery_id = format!("{}/reply", turn.id);
        }
        self.preview.withdraw_unless_start_of(&result.text).await;
        self.trace(&ending, &result);
        let buttons = ending.buttons.drain(..).chain(steps::cancel_buttons(&self.exchange.steps)).collect();
        if self.notices_stored.is_some() || self.job.is_takeover() {
            self.commit.checkpoint(&turn.id, None);
        }
        self.remember(ending);

        if !result.delivery_id.is_empty() {
            self.commit.queue_outbound(&Outbound {
                id: result.delivery_id.clone(),
                address: turn.reply_address.clone(),
                text: post,
                agent_id: turn.agent_id.clone(),
                turn_id: turn.id.clone(),
                buttons,
                ..Outbound::default()
            });
        }
        self.announce(turn, &result);
        for joined in std::mem::take(&mut self.joined) {
            // A caller who waits gets the shared answer; a room has had it once.
            let shared = TurnResult { usage: None, ..result.clone() };
            let silent = || TurnResult { status: TurnStatus::Silent.into(), text: String::new(), ..shared.clone() };
            self.announce(&joined, &if joined.reply_address.is_some() { silent() } else { shared.clone() });
        }
        self.commit.finish_entries(self.job, self.exchange.turn_ids.len());
        Ok(self.commit.run(&self.runtime.store).await?)
    }

    pub(super) async fn unanswered(&mut self, why: NoAnswer) -> Result<Ending, Setback> {
        Ok(match why {
            NoAnswer::OverBudget(overrun) | NoAnswer::NearLimit(overrun) => self.over_budget(*overrun).await?,
            NoAnswer::NotSetUp(text) => Ending::by_code(TurnStatus::Refused, text),
            // Kept, it would be rejected again with every later message.
            NoAnswer::Rejected(text) => Ending::by_code(TurnStatus::Failed, text),
            NoAnswer::Unavailable(text) => Ending::by_code(TurnStatus::Failed, text).kept(),
            NoAnswer::Store(error) => return Err(error.into()),
        })
    }

    /// Whether a stop gate may hold this turn's reply. Work that is reported has gates of its own.
    pub(super) fn is_gated(&self) -> bool {
        let is_chat = self.turn.report_to.is_empty() && self.turn.command != compaction::COMMAND;
        is_chat && self.snapshot.config().turn_gate(&self.turn.agent_id).is_some()
    }

    /// A held reply is posted by the workflow service once it has been verified. Why a turn failed is never held.
    async fn pass_gate(&self, ending: &mut Ending, result: &mut TurnResult) -> Result<(), Setback> {
        let is_answer = ending.status == TurnStatus::Answered;
        let reply = if is_answer { result.text.clone() } else { String::new() };
        let notice = self.runtime.peers.hold_turn(&self.turn.id, reply).await?;
        if !notice.is_empty() && ending.status != TurnStatus::Silent {
            ending.remark = paragraphs([ending.remark.as_str(), &notice]);
            result.text = if is_answer { notice } else { ending.remark.clone() };
        }
        Ok(())
    }

    /// The emoji that opens a conversation.
    pub(super) fn greeting(&self) -> Option<&str> {
        let identity = &self.agent.identity;
        let has_spoken =
            || !self.transcript.summary.is_empty() || self.transcript.exchanges.iter().any(|it| !it.reply.is_empty());
        identity.emoji.as_deref().filter(|_| identity.greet_with_emoji && !has_spoken())
    }

    fn result(&self, ending: &Ending, is_chat: bool) -> TurnResult {
        let reply = match self
            .greeting()
            .filter(|emoji| is_chat && !ending.reply.is_empty() && !ending.reply.starts_with(emoji))
        {
            Some(emoji) => format!("{emoji} {}", ending.reply),
            None => ending.reply.clone(),
        };
        let label = if ending.model == DEMO_MODEL && !reply.is_empty() { DEMO_LABEL } else { "" };
        TurnResult {
            status: ending.status.into(),
            text: paragraphs([reply.as_str(), &ending.remark, label]),
            usage: Some(self.usage),
            model: ending.model.clone(),
            delivery_id: String::new(),
            end_time: Some(guildhall_proto::now()),
            provenance: ending.provenance.clone(),
        }
    }

    /// Stores a turn's result, and tells the services that wait for it.
    fn announce(&mut self, turn: &Turn, result: &TurnResult) {
        self.commit.end_turn(self.job, &turn.id, result);
        if (is_room(turn) || turn.cause.is_some()) && !compaction::is_automatic(turn) {
            self.commit.push(&Queue::ROUTER.lane(Queue::ALL, &turn.audience), &turn.id);
        }
        if !turn.report_to.is_empty() {
            self.commit.push(&Queue::WORKFLOW.lane(Queue::ALL, &turn.report_to), &turn.id);
        }
    }

    fn remember(&mut self, ending: Ending) {
        let turn = self.turn;
        let went_well = matches!(ending.status, TurnStatus::Answered | TurnStatus::Silent);
        let was_idle = idle::is_scheduled(turn)
            && ending.status == TurnStatus::Silent
            && idle::stayed_inward(&self.exchange.steps);
        if idle::is_scheduled(turn) && went_well {
            idle::count(&mut self.commit, turn, was_idle);
        } else if turn.cause.is_none() && turn.sender.is_some() {
            idle::wake(&mut self.commit, turn);
        }
        if compaction::is_automatic(turn) {
            self.transcript.set_compacting(&mut self.commit, false);
        }
        // Whatever tools have done is remembered, even in a turn that then failed.
        let has_acted = !self.exchange.steps.is_empty() && !self.exchange.inputs.is_empty();
        if !(ending.is_kept || has_acted) || was_idle || is_stateless(turn) || turn.command == compaction::COMMAND {
            std::iter::once(turn)
                .chain(&self.joined)
                .for_each(|turn| sessions::note_unkept_turn(&mut self.commit, turn));
            return;
        }
        // By the latest config, which may have changed while the turn ran.
        if sessions::is_misplaced(self.runtime.feed.current().config(), turn) {
            sessions::follow_again(&mut self.commit);
        }
        let info = self.session_info(&ending.model);
        let exchange = Exchange {
            turn_ids: self.exchange.turn_ids.clone(),
            end_time: info.update_time,
            inputs: std::mem::take(&mut self.exchange.inputs),
            steps: std::mem::take(&mut self.exchange.steps),
            reply: ending.reply,
            remark: ending.remark,
            reply_state: ending.state,
        };
        self.transcript.append(&mut self.commit, exchange, &info, sessions::retention(self.snapshot.config()));
        // A summary would take the place of the steps that a paused turn goes on from.
        if let Some(fixed_bytes) = ending.fixed_bytes.filter(|_| went_well && !ending.is_paused) {
            self.queue_compaction_if_due(fixed_bytes);
        }
    }

    fn session_info(&self, model: &str) -> Session {
        let before = self.transcript.info.clone().unwrap_or_default();
        let mut usage = before.usage.unwrap_or_default();
        add_usage(&mut usage, &self.usage);
        Session {
            session_key: self.turn.session_key.clone(),
            audience: self.turn.audience.clone(),
            agent_id: self.turn.agent_id.clone(),
            channel: self.turn.channel.clone(),
            update_time: Some(guildhall_proto::now()),
            turns: before.turns + 1,
            usage: Some(usage),
            model: if model.is_empty() { before.model } else { model.to_owned() },
            room_config_path: self.turn.room_config_path.clone(),
        }
    }

    fn trace(&self, ending: &Ending, result: &TurnResult) {
        let span = Span::current();
        span.record("guildhall.turn.status", ending.status.as_str_name());
        if ending.status == TurnStatus::Failed {
            span.record("otel.status_code", "error");
        }
        if matches!(ending.status, TurnStatus::Failed | TurnStatus::Refused) {
            info!(turn = self.turn.id, "a turn ended with no answer: {}", ending.remark.replace('\n', " "));
        }
        if !span.is_disabled() && guildhall_rpc::telemetry::captures_content(&self.snapshot.env) {
            let said = |role, text| json!([{"role": role, "parts": [{"type": "text", "content": text}]}]).to_string();
            span.record("gen_ai.input.messages", said("user", &self.turn.text));
            span.record("gen_ai.output.messages", said("assistant", &result.text));
        }
    }
}
