//! Recording how a background command ended, and giving its agent a turn to hear of it.

use std::sync::Arc;
use std::time::Duration;

use guildhall_domain::ToolProperties;
use guildhall_proto::common::{CauseKind, Turn};
use guildhall_proto::tools::Process;
use guildhall_store::tools::processes;
use guildhall_store::{Commit, StoreError, lineage_after};
use tokio::time::sleep;
use tracing::warn;

use crate::call::{Call, MAX_HOPS, placeholder_turn};
use crate::tool::{Output, ToolError};
use crate::toolbox::Toolbox;
use crate::{pipeline, resume, text};

const SEARCH_PAUSE: Duration = Duration::from_secs(2);
const LOST: &str = "it was lost when its tool service died, and is no longer running. \
    What it had changed at the top of the workspace was not kept";

/// A task or a run counts on its turns, so there the agent polls instead.
pub fn wakes(turn: &Turn) -> bool {
    !turn.id.is_empty() && turn.report_to.is_empty() && turn.cause.as_ref().is_none_or(|cause| cause.hops < MAX_HOPS)
}

/// If it can't be stored, the process is later reported as lost.
pub async fn record(call: &Call, process: Process, output: Output, is_unheard: bool) {
    if let Err(error) = store(call, process, output, is_unheard).await {
        warn!("the end of a background command can't be stored: {error}");
    }
}

async fn store(call: &Call, process: Process, output: Output, is_unheard: bool) -> Result<(), StoreError> {
    let (work, mut commit) = (process.work.clone().unwrap_or_default(), Commit::new());
    let result =
        pipeline::result_of(call, output, ToolProperties::of_builtin("exec").unwrap_or(ToolProperties::CHANGES));
    processes::end(&mut commit, &work, &process);
    pipeline::record(&mut commit, call, &result, &format!("the end of process {}", work.id));
    let is_wanted =
        is_unheard && wakes(&call.turn) && call.store().why_stopped(&lineage_after(&call.turn)).await?.is_none();
    if let Some(asker) = call.store().turn(&process.turn_id.as_str().into()).await?.filter(|_| is_wanted) {
        let (command, printed) = (text::fit(process.command, 300), text::as_data("exec", &result.content));
        let sequel = resume::Sequel {
            kind: CauseKind::Process,
            id: format!("process:{}", work.id),
            text: format!("Your background command {}, `{command}`, has ended. Its last output:\n{printed}", work.id),
            call: call.request.clone(),
        };
        commit.queue_turn(&sequel.after(asker, &result, call.toolbox.feed.current().version));
    }
    commit.run_unless_done(call.store()).await.map(drop)
}

/// Ends the processes of any replica that has died.
pub async fn keep_reporting_losses(toolbox: &Arc<Toolbox>) {
    loop {
        sleep(SEARCH_PAUSE).await;
        for process in processes::abandoned(&toolbox.store).await.unwrap_or_default() {
            let work = process.work.clone().unwrap_or_default();
            let Ok(turn) = toolbox.store.turn_alone(&process.turn_id.as_str().into()).await else { continue };
            let turn = turn.unwrap_or_else(|| placeholder_turn(work.agent_id.clone(), work.audience.clone()));
            let process = Process { ending: text::bracketed([LOST.to_owned()]), ..process };
            match Call::requested(toolbox, None, turn, process.call.clone().unwrap_or_default()) {
                Ok(call) => record(&call, process, ToolError::Unknown(LOST.to_owned()).into_output(true), true).await,
                // Its agent has left the config.
                Err(_) => {
                    let mut commit = Commit::new();
                    processes::end(&mut commit, &work, &process);
                    commit.run(&toolbox.store).await.ok();
                }
            }
        }
    }
}
