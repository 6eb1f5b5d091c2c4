//! One turn, from the head of its session's inbox to the commit that ends it.

mod agent_loop;
mod asking;
mod commands;
pub mod compaction;
mod ending;
mod inbox;
mod limits;
mod origins;
mod outage;
mod preview;
mod setting;
mod verdicts;
mod waiting_calls;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use guildhall_config::Agent;
use guildhall_proto::common::{OpenWork, Turn, TurnStatus, Usage};
use guildhall_proto::runtime::{Exchange, Input, NearLimit};
use guildhall_store::{Commit, Job, Snapshot, StoreError, TurnRecord};
use jiff::ZonedDateTime;
use tonic::Status;
use tracing::field::Empty;
use tracing::{Instrument, Span, info_span};

use self::ending::Ending;
use self::inbox::{Inbox, News};
pub use self::outage::OutageNotice;
pub use self::preview::Preview;
pub use self::setting::PromptSizes;
use crate::Runtime;
use crate::budget::{Hold, abandoned, add_usage};
use crate::guard::leaks::Leaks;
use crate::guard::{idle, steps};
use crate::models::{Chain, Counted, Repairs};
use crate::prompt::input::callers_history;
use crate::sessions::{self, Transcript};

/// A turn that this many workers have begun will not end well with the next either.
const MAX_TRIES: u64 = 12;

/// Why a turn could not go on just now. It stays in the inbox, and is taken up again from its journal.
#[derive(Debug, thiserror::Error)]
pub enum Setback {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("{}", .0.message())]
    Peer(#[from] Status),
}

/// A turn in progress.
struct Run<'a> {
    runtime: &'a Runtime,
    job: &'a Job,
    snapshot: &'a Snapshot,
    agent: &'a Agent,
    turn: &'a Turn,
    now: ZonedDateTime,
    chain: Chain,
    leaks: Arc<Leaks>,
    inbox: Inbox<'a>,
    preview: Preview,
    transcript: Transcript,
    /// This turn's part of the transcript. Its steps are the journal.
    exchange: Exchange,
    /// The agent's calls for this audience that waited for an owner as the turn began.
    waiting_calls: Vec<OpenWork>,
    /// Waiting turns that this one answers too.
    joined: Vec<Turn>,
    usage: Usage,
    repairs: Repairs,
    counted: Option<Counted>,
    /// What code has told the model during the turn. They are among the exchange's inputs too.
    notices: Vec<Input>,
    /// How many of the notices the stored checkpoint has. `None` while there is no checkpoint.
    notices_stored: Option<usize>,
    /// The limit that the model has been warned of.
    near_limit: Option<NearLimit>,
    told_of_outage: AtomicBool,
    /// What is held for the first model call.
    advance: Option<Hold>,
    /// Writes that go with the next step, under the lease.
    commit: Commit,
}

pub async fn take(runtime: Arc<Runtime>, job: Job) -> Result<(), Setback> {
    let (store, turn_id) = (&runtime.store, job.entry::<String>()?);
    // A session's lane is named after it, so these go to Redis together.
    let (record, stored, news, waiting_calls) = tokio::try_join!(
        store.turn(&turn_id),
        runtime.sessions.load(job.lane.name().to_owned()),
        News::read(store, &job.lane, &turn_id),
        store.waiting_calls(&job.lane),
    )?;
    let Some(record) = record.filter(|record| record.result.is_none()) else {
        return Ok(Commit::new().finish(&job).run(&runtime.store).await?);
    };
    let span = agent_span(&record.turn);
    // Boxed, so that a job that only waits for its slot takes little memory.
    Box::pin(run(&runtime, &job, record, stored, news, waiting_calls).instrument(span)).await
}

async fn run(
    runtime: &Runtime,
    job: &Job,
    record: TurnRecord,
    stored: Transcript,
    news: News,
    waiting_calls: Vec<OpenWork>,
) -> Result<(), Setback> {
    let TurnRecord { turn, journal, .. } = record;
    let snapshot = runtime.feed.at_least(turn.config_version).await?;
    let config = snapshot.config();
    let departed = Agent { id: turn.agent_id.clone(), ..Agent::default() };
    let agent = config.agent(&turn.agent_id).unwrap_or(&departed);
    let inbox = Inbox::new(runtime, job, config, agent, &turn);
    let overruled = inbox.overruled_by(news).await?;
    let transcript = match is_stateless(&turn) {
        true => Transcript { exchanges: callers_history(&turn), ..Transcript::default() },
        false => stored,
    };

    let leaks = runtime.leaks.leaks(&snapshot);
    let mut usage = Usage::default();
    // A failed turn that is tried again has a journal too, but its first ending has counted those steps.
    if job.is_takeover() {
        steps::replies(&journal).flat_map(|reply| &reply.usage).for_each(|step| add_usage(&mut usage, step));
    }
    let mut run = Run {
        runtime,
        job,
        snapshot: &snapshot,
        agent,
        turn: &turn,
        now: jiff::Timestamp::now().to_zoned_datetime(config.timezone()),
        chain: Chain::new(&snapshot, agent, &turn.model),
        preview: Preview::new(&runtime.store, &turn, job, leaks.clone()),
        leaks,
        inbox,
        transcript,
        exchange: Exchange { turn_ids: vec![turn.id.clone()], steps: journal, ..Exchange::default() },
        waiting_calls,
        joined: Vec::new(),
        usage,
        repairs: Repairs::default(),
        counted: None,
        notices: Vec::new(),
        notices_stored: None,
        near_limit: None,
        told_of_outage: AtomicBool::new(false),
        advance: None,
        commit: Commit::under(&job.lease),
    };
    if job.is_takeover() {
        abandoned::settle_of_turn(&runtime.store, &turn.id).await?;
    }
    if run.transcript.take_back(&mut run.commit, &turn.id) {
        run.flush().await?;
    }
    run.reset_if_due().await?;
    let ending = match run.obstacle(overruled).await? {
        Some(ending) => ending,
        None if turn.command.is_empty() => run.answer().await?,
        None => Box::pin(run.obey()).await?,
    };
    run.end(ending).await
}

fn is_stateless(turn: &Turn) -> bool {
    turn.api.as_ref().is_some_and(|api| api.stateless)
}

impl Run<'_> {
    /// What ends the turn before it begins.
    async fn obstacle(&mut self, overruled: Option<String>) -> Result<Option<Ending>, Setback> {
        let config = self.snapshot.config();
        if config.agent(&self.agent.id).is_none() {
            let text = format!("Agent {} is no longer in the config, so it can't answer.", self.agent.id);
            return Ok(Some(Ending::by_code(TurnStatus::Refused, text)));
        }
        if self.job.kills_its_worker() {
            let text = "I have set this message aside: the service stopped each time that I worked on it. \
                        Try a shorter one, or one without its attachments. `guildhall logs` may show the cause.";
            return Ok(Some(Ending::by_code(TurnStatus::Failed, text.to_owned())));
        }
        if self.job.tries() > MAX_TRIES {
            let text = "I could not finish this, in many tries. A service may be down: `guildhall status` shows which.";
            return Ok(Some(Ending::by_code(TurnStatus::Failed, text.to_owned())));
        }
        if let Some(text) = idle::pause(&self.runtime.store, self.turn, config.budget(self.agent).idle_runs).await? {
            idle::count(&mut self.commit, self.turn, true);
            return Ok(Some(Ending::by_code(TurnStatus::Refused, text).unposted()));
        }
        // After a takeover a call may be under way, and its result belongs in the journal.
        let Some(why) = overruled.filter(|_| self.exchange.steps.is_empty()) else { return Ok(None) };
        self.hear(self.turn, false);
        Ok(Some(Ending::overruled(&why)))
    }

    async fn reset_if_due(&mut self) -> Result<(), StoreError> {
        let last = self.transcript.info.as_ref().and_then(|info| info.update_time);
        let last = last.and_then(|last| jiff::Timestamp::from_second(last.seconds).ok());
        let reset = &self.snapshot.config().session.reset;
        if !self.transcript.is_empty() && last.is_some_and(|last| sessions::reset::is_due(reset, last, &self.now)) {
            self.transcript.reset(&mut self.commit, sessions::retention(self.snapshot.config()));
            self.flush().await?;
        }
        Ok(())
    }

    /// Runs the writes gathered so far.
    async fn flush(&mut self) -> Result<(), StoreError> {
        std::mem::replace(&mut self.commit, Commit::under(&self.job.lease)).run(&self.runtime.store).await
    }
}

fn agent_span(turn: &Turn) -> Span {
    info_span!(
        "turn",
        otel.name = format!("invoke_agent {}", turn.agent_id),
        otel.status_code = Empty,
        gen_ai.operation.name = "invoke_agent",
        gen_ai.agent.id = turn.agent_id,
        gen_ai.agent.name = turn.agent_id,
        gen_ai.conversation.id = turn.session_key,
        gen_ai.input.messages = Empty,
        gen_ai.output.messages = Empty,
        messaging.message.id = turn.message_id,
        guildhall.turn.status = Empty,
    )
}
