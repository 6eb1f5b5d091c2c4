//! Commands that go on after their call. The replica that started one tends it, and any replica can read it or ask
//! something of it.

mod ending;
pub mod log;

use std::time::{Duration, Instant};

use guildhall_proto::common::{OpenWork, Receipt, WorkKind};
use guildhall_proto::tools::Process;
use guildhall_store::tools::processes;
use guildhall_store::{Commit, work_of};
use tokio::io::AsyncWriteExt;
use tokio::process::ChildStdin;
use tokio::sync::{Semaphore, SemaphorePermit, mpsc};
use tokio::task::block_in_place;
use tokio::time::{MissedTickBehavior, interval};
use tokio_util::task::AbortOnDropHandle;

pub use self::ending::keep_reporting_losses;
use self::log::Log;
use crate::builtin::exec::{Event, Run};
use crate::call::Call;
use crate::tool::{Output, ToolError};
use crate::{approvals, text};

/// For one agent in one audience.
const MAX_RUNNING: usize = 8;
const MAX_ENDED_KEPT: usize = 20;
const MAX_ON_REPLICA: usize = 32;
const REQUEST_POLL: Duration = Duration::from_millis(100);
const HEARTBEAT: Duration = Duration::from_secs(1);
const MAX_WAITING_INPUTS: usize = 16;
const AT_TOP: &str = "it has its own copies of the files at the top of the workspace until it ends; \
    if you will change its files or read what it writes, run it in a folder";

static ON_REPLICA: Semaphore = Semaphore::const_new(MAX_ON_REPLICA);

/// Room for one more.
pub struct Place(SemaphorePermit<'static>);

/// The calling agent's processes in the call's audience, oldest first, each with its id.
pub async fn of(call: &Call) -> Result<Vec<(OpenWork, Process)>, ToolError> {
    let all = processes::all(call.store(), &call.turn.audience).await?.into_iter();
    let paired = all.filter_map(|process| Some((process.work.clone()?, process)));
    Ok(paired.filter(|(work, _)| work.agent_id == call.turn.agent_id).collect())
}

pub async fn reserve(call: &Call) -> Result<Place, ToolError> {
    let (running, ended): (Vec<_>, Vec<_>) = of(call).await?.into_iter().partition(|(_, it)| it.ending.is_empty());
    if running.len() >= MAX_RUNNING {
        return Err(ToolError::refused(format!(
            "you have {MAX_RUNNING} commands in the background here, which is the limit; end one with `process`"
        )));
    }
    if let Some(surplus @ 1..) = ended.len().checked_sub(MAX_ENDED_KEPT) {
        let (mut commit, access) = (Commit::new(), call.files().access);
        for (work, _) in &ended[..surplus] {
            processes::remove(&mut commit, work);
            Log::remove(&access, &work.id);
        }
        commit.run(call.store()).await?;
    }
    let is_full = |_| ToolError::failed(format!("the team has {MAX_ON_REPLICA} commands in the background; try later"));
    ON_REPLICA.try_acquire().map(Place).map_err(is_full)
}

impl Place {
    /// Lets a command go on, and returns its call's result.
    pub async fn hand_over(self, mut run: Run, command: String, printed: Vec<u8>) -> Result<Output, ToolError> {
        let (call, id) = (run.call.clone(), uuid::Uuid::new_v4().simple().to_string()[..8].to_owned());
        let title = approvals::span(&command);
        let work = OpenWork { kind: WorkKind::Process.into(), id: id.clone(), title, ..work_of(&call.turn) };
        let process = Process {
            work: Some(work.clone()),
            turn_id: call.turn.id.clone(),
            call: Some(call.request.clone()),
            command,
            provenance: run.provenance().await,
            start_time: Some(guildhall_proto::now()),
            ending: String::new(),
        };
        let record = async {
            let log = Log::create(&call.files().access, &id).map_err(ToolError::failed)?;
            log.append(&printed, false).and_then(|()| log.take_unseen()).map_err(ToolError::failed)?;
            let mut commit = Commit::new();
            processes::begin(&mut commit, &work, &process);
            commit.run(call.store()).await?;
            Ok::<_, ToolError>(log)
        };
        let log = match record.await {
            Ok(log) => log,
            Err(why) => return Ok(run.finish(Some(format!("it could not be recorded: {why}")), &printed).await?.0),
        };
        let then = match ending::wakes(&call.turn) {
            true => "A later turn tells you when it ends",
            false => "Poll it with `process` if you need its end",
        };
        let notes = std::mem::take(&mut run.notes).into_iter().chain(run.is_at_top.then(|| AT_TOP.to_owned()));
        let notes = text::bracketed(notes.chain([format!("still running, as process {id}. {then}")]));
        // What it changes is known only when it ends.
        let receipt = Receipt { provenance: process.provenance.clone(), is_partial: true, ..Receipt::default() };
        let output = Output { receipt, ..Output::text(text::page_with(run.text(&printed), &notes)) };
        call.toolbox.calls.spawn(async move {
            tend(run, log, work, process).await;
            drop(self.0);
        });
        Ok(output)
    }
}

async fn tend(mut run: Run, log: Log, work: OpenWork, process: Process) {
    let (call, (inputs, waiting)) = (run.call.clone(), mpsc::channel(MAX_WAITING_INPUTS));
    let (_feeding, mut inputs) = (AbortOnDropHandle::new(tokio::spawn(feed(run.take_input(), waiting))), Some(inputs));
    let (mut watched_until, mut is_wanted, mut polls) = (Instant::now(), true, interval(REQUEST_POLL));
    polls.set_missed_tick_behavior(MissedTickBehavior::Delay);
    // It beats until the end is stored, however long the command's files take to collect.
    let mut beating = AbortOnDropHandle::new(tokio::spawn(beat(call.clone(), work.clone())));
    let stopped = loop {
        tokio::select! {
            event = run.next() => match event {
                Event::Printed(chunk) => drop(block_in_place(|| log.append(&chunk, run.reached().is_some()))),
                Event::Ended(stopped) => break stopped,
            },
            _ = polls.tick() => {
                let Ok(Some(request)) = processes::next_request(call.store(), &work.id).await else { continue };
                polls.reset_immediately();
                watched_until = watched_until.max(Instant::now() + Duration::from_millis(request.watch_millis.into()));
                if request.ends {
                    is_wanted = false;
                    break Some("you ended it".to_owned());
                }
                if let Some(provenance) = request.provenance {
                    // From here on, what it writes and prints may be that text's doing.
                    run.call.request.provenance = Some(provenance);
                    log.append(&[], true).ok();
                }
                let input = Some(request.input).filter(|input| !input.is_empty());
                if input.is_some_and(|input| inputs.as_ref().is_none_or(|to| to.try_send(input).is_err())) {
                    log.append(b"\n[what you wrote was dropped: it is not reading its input]\n", false).ok();
                }
                inputs.take_if(|_| request.closes_input);
            }
            _ = &mut beating => break Some("it was given up for lost".to_owned()),
            () = call.toolbox.shutdown.cancelled() => break Some("the tool service was stopped".to_owned()),
        }
    };
    let (call, unseen) = (run.call.clone(), log.unseen().map(|it| it.bytes).unwrap_or_default());
    let (output, ending) = run.finish(stopped, &unseen).await.unwrap_or_else(|error| {
        let output = error.into_output(true);
        let ending = text::bracketed([output.content.clone()]);
        (output, ending)
    });
    // Only now, because a poll may have given up while the files were collected.
    let is_unheard = is_wanted && Instant::now() >= watched_until;
    ending::record(&call, Process { ending, ..process }, output, is_unheard).await;
}

/// Ends if the process is no longer recorded as running: Redis was out of reach for too long, or its person was forgotten.
async fn beat(call: Call, work: OpenWork) {
    while !matches!(processes::keep_alive(call.store(), &work).await, Ok(false)) {
        tokio::time::sleep(HEARTBEAT).await;
    }
}

async fn feed(input: Option<ChildStdin>, mut waiting: mpsc::Receiver<String>) -> Option<()> {
    let mut input = input?;
    loop {
        input.write_all(waiting.recv().await?.as_bytes()).await.ok()?;
    }
}
