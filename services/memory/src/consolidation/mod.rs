//! Folding an idle audience's new notes into its MEMORY.md, so that they reach later prompts.

mod backlog;
mod fold;

use std::time::Duration;

use guildhall_config::Home;
use guildhall_policy::ToolPolicy;
use guildhall_proto::instant;
use guildhall_proto::memory::{Change, ChangeCause, ConsolidateResponse};
use guildhall_proto::runtime::CompleteRequest;
use guildhall_rpc::Clients;
use guildhall_store::memory::consolidations::{self, Consolidation};
use guildhall_store::runtime::history::History;
use guildhall_store::{ConfigFeed, Store};
use jiff::Timestamp;
use tokio::task::spawn_blocking;
use tonic::Request;
use tracing::{info, warn};

use self::fold::{Fold, INSTRUCTIONS};
use crate::notes::changes::{Locked, require_open};
use crate::notes::layout::LONG_TERM;
use crate::{Error, View, prompt};

const POLL: Duration = Duration::from_secs(1);
const MODEL_TIMEOUT: Duration = Duration::from_secs(280);
/// Each try may cost money, so one that fails, or whose replica dies, waits this long.
const RETRY_AFTER: Duration = Duration::from_hours(4);

/// Cheap to clone.
#[derive(Clone)]
pub struct Consolidator {
    pub home: Home,
    pub config: ConfigFeed,
    pub store: Store,
    pub clients: Clients,
}

impl Consolidator {
    /// Has the audience looked at once it may have been idle for long enough.
    pub async fn queue(&self, view: &View) -> Result<(), Error> {
        let Some(wait) = idle_time(view) else { return Ok(()) };
        Ok(consolidations::queue(&self.store, &view.agent().id, &view.audience, after(Timestamp::now(), wait)).await?)
    }

    pub async fn queue_if_new(&self, view: &View) -> Result<(), Error> {
        if idle_time(view).is_some() && has_new_notes(view).await? { self.queue(view).await } else { Ok(()) }
    }

    /// Works through the queue, beside any other replicas.
    pub async fn run(self) {
        loop {
            // A Redis that is away says so everywhere else.
            match consolidations::next_due(&self.store, Timestamp::now()).await {
                Ok(Some(due)) => {
                    let agent = due.agent.clone();
                    if let Err(error) = self.take(due).await {
                        warn!(agent = agent.as_str(), "new notes stay out of MEMORY.md for four more hours: {error}");
                        tokio::time::sleep(POLL).await;
                    }
                }
                _ => tokio::time::sleep(POLL).await,
            }
        }
    }

    async fn take(&self, mut due: Consolidation) -> Result<(), Error> {
        if !due.put_off(&self.store, after(Timestamp::now(), RETRY_AFTER)).await? {
            return Ok(());
        }
        let view =
            due.audience.parse().ok().and_then(|it| View::new(&self.home, self.config.current(), &due.agent, it).ok());
        let Some((wait, view)) = view.and_then(|view| Some((idle_time(&view)?, view))) else {
            return Ok(due.finish(&self.store).await?);
        };
        let sessions = History::of_audience(&self.store, &due.agent, &view.audience).await?;
        let idle_at = sessions.iter().map(|session| after(instant(session.info.update_time), wait)).max();
        // A turn that a wrong clock has dated far ahead must not put it off for years.
        let now = Timestamp::now();
        if let Some(idle_at) = idle_at.filter(|at| (now..after(now, wait + RETRY_AFTER)).contains(at)) {
            return Ok(due.put_off(&self.store, idle_at).await.map(drop)?);
        }
        if self.round(&view).await?.has_more {
            return Ok(due.put_off(&self.store, Timestamp::now()).await.map(drop)?);
        }
        due.finish(&self.store).await?;
        // A note that was written just now found the audience in the queue.
        self.queue_if_new(&view).await
    }

    /// Asks the model once about the oldest unmarked notes that are new, or else about the marked ones.
    pub async fn round(&self, view: &View) -> Result<ConsolidateResponse, Error> {
        let owned = view.clone();
        let Some(fold) = spawn_blocking(move || next_fold(&owned)).await?? else {
            return Ok(ConsolidateResponse::default());
        };
        let mut request = Request::new(CompleteRequest {
            agent_id: view.agent().id.clone(),
            system: INSTRUCTIONS.to_owned(),
            prompt: fold.question(),
            background_for: view.audience.to_string(),
            ..CompleteRequest::default()
        });
        request.set_timeout(MODEL_TIMEOUT);
        let answer = self.clients.runtime().complete(request).await;
        let answer =
            answer.map_err(|status| Error::Precondition(format!("the model gave no answer: {}", status.message())))?;
        let (owned, notes_read) = (view.clone(), fold.notes.len() as u32);
        let change = spawn_blocking(move || apply(&owned, &fold, &answer.into_inner().text)).await??;
        Ok(ConsolidateResponse { notes_read, change, has_more: has_new_notes(view).await? })
    }
}

/// `None` if this agent's notes are not consolidated by themselves.
fn idle_time(view: &View) -> Option<Duration> {
    let may_write =
        ToolPolicy::new(view.config(), view.agent()).allows("memory_write") && require_open(view, LONG_TERM).is_ok();
    view.config().memory.consolidate_after().filter(|_| may_write)
}

fn after(time: Timestamp, wait: Duration) -> Timestamp {
    time.checked_add(wait).unwrap_or(time)
}

async fn has_new_notes(view: &View) -> Result<bool, Error> {
    let view = view.clone();
    spawn_blocking(move || Ok(!backlog::new_notes(&view, Timestamp::now())?.is_empty())).await?
}

fn next_fold(view: &View) -> Result<Option<Fold>, Error> {
    require_open(view, LONG_TERM)?;
    let (notes, long_term) = (backlog::new_notes(view, Timestamp::now())?, view.text_or_empty(LONG_TERM)?);
    let room = prompt::room_for_long_term(view);
    Ok([false, true].into_iter().find_map(|is_outside| Fold::new(&long_term, room, &notes, is_outside)))
}

fn apply(view: &View, fold: &Fold, answer: &str) -> Result<Option<Change>, Error> {
    let (now, locked) = (Timestamp::now(), Locked::new(view, LONG_TERM)?);
    // While the model thought, a note may have been deleted, or folded by somebody else.
    let still_new = backlog::new_notes(view, now)?;
    if !fold.notes.iter().all(|note| still_new.contains(note)) {
        return Ok(None);
    }
    let unreadable = || Error::Precondition("the model did not answer with the JSON that it was asked for".to_owned());
    let outcome = fold.outcome(answer, view.date_at(now)).ok_or_else(unreadable)?;
    for why in &outcome.refusals {
        info!(agent = view.agent().id, "a fact stays in its log, and out of MEMORY.md: {why}");
    }
    let change = (!outcome.edits.is_empty())
        .then(|| locked.change(ChangeCause::Consolidation, outcome.edits, None, outcome.diff));
    let change = change.transpose()?.map(|(change, _)| change.into());
    backlog::mark_read(&locked, &fold.notes, now).map(|()| change)
}
