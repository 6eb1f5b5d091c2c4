//! `memory status` and `memory reindex`.

use std::time::{Duration, Instant};

use futures::{StreamExt, TryStreamExt, stream};
use guildhall_proto::memory::{GetStatusRequest, GetStatusResponse, ModelState, ModelStatus, ReindexRequest, Scope};
use serde_json::{Value, json};
use tonic::Request;

use super::workspace_client;
use crate::json::{merge, shapes};
use crate::{
    Cli, Exit, Failure, Outcome, output,
    progress::{self, Progress},
};

/// The first index of a very large workspace takes longer than the usual deadline.
const INDEXING_DEADLINE: Duration = Duration::from_secs(600);
const POLL: Duration = Duration::from_millis(300);
const STALLED_AFTER: Duration = Duration::from_secs(300);
const AGENTS_AT_ONCE: usize = 4;
const BAR_WIDTH: u64 = 24;

pub async fn status(cli: &Cli, scopes: Vec<Scope>) -> Outcome {
    let statuses = stream::iter(&scopes).map(|scope| get(cli, scope)).buffered(AGENTS_AT_ONCE).try_collect::<Vec<_>>();
    let statuses = progress::during("Reading the indexes", statuses).await?;
    Ok(report(cli, &scopes, &statuses))
}

pub async fn reindex(cli: &Cli, scopes: Vec<Scope>, force: bool) -> Outcome {
    let mut statuses = Vec::new();
    for scope in &scopes {
        let progress = Progress::start(format!("Indexing the notes of {}", scope.agent_id));
        workspace_client(cli)?.reindex(with_deadline(ReindexRequest { scope: Some(scope.clone()), force })).await?;
        statuses.push(follow(cli, scope, &progress).await?);
    }
    Ok(report(cli, &scopes, &statuses))
}

async fn get(cli: &Cli, scope: &Scope) -> Result<GetStatusResponse, Failure> {
    Ok(workspace_client(cli)?
        .get_status(with_deadline(GetStatusRequest { scope: Some(scope.clone()) }))
        .await?
        .into_inner())
}

fn with_deadline<T>(message: T) -> Request<T> {
    let mut request = Request::new(message);
    request.set_timeout(INDEXING_DEADLINE);
    request
}

/// Waits for the embedding to end.
async fn follow(cli: &Cli, scope: &Scope, progress: &Progress) -> Result<GetStatusResponse, Failure> {
    let (mut shown, mut moved, mut wanted) = (String::new(), Instant::now(), u32::MAX);
    loop {
        let status = get(cli, scope).await?;
        let model = status.model.clone().unwrap_or_default();
        // What agents note meanwhile is not waited for.
        wanted = wanted.min(status.chunks);
        let reranker = status.reranker.clone().unwrap_or_default();
        let is_coming = matches!(reranker.state(), ModelState::Idle | ModelState::Fetching | ModelState::Loading);
        let is_embedded = status.embedded_chunks >= wanted;
        if (is_embedded && !(is_coming && wanted > 0)) || matches!(model.state(), ModelState::Off | ModelState::Failed)
        {
            return Ok(status);
        }
        let state = match model.state() {
            ModelState::Ready if is_embedded => format!("the reranker is {}", describe(&reranker)),
            ModelState::Ready => {
                let (done, all) = (status.embedded_chunks, status.chunks);
                format!("embedding {} {done} of {all} passages", bar(done.into(), all.into()))
            }
            _ => format!("the model is {}", describe(&model)),
        };
        if state != shown {
            progress.step(format!("{}: {state}", scope.agent_id));
            (shown, moved) = (state, Instant::now());
        } else if moved.elapsed() > STALLED_AFTER {
            return Err(Failure::cannot(format!("nothing has moved for five minutes: {shown}. See `guildhall logs`.")));
        }
        tokio::time::sleep(POLL).await;
    }
}

fn report(cli: &Cli, scopes: &[Scope], statuses: &[GetStatusResponse]) -> Exit {
    let indexes = || scopes.iter().zip(statuses);
    let models = statuses.iter().filter_map(|status| status.model.as_ref());
    let model = models.max_by_key(|model| model.state() == ModelState::Failed).cloned().unwrap_or_default();
    let listed: Value = indexes().map(|(scope, status)| merge([scope_json(scope), index_json(status)])).collect();
    let reranker = statuses.last().and_then(|status| status.reranker.clone()).unwrap_or_default();
    cli.show(
        &json!({ "embeddings": model_json(&model), "reranker": model_json(&reranker), "indexes": listed }),
        || {
            let rows = indexes().map(|(scope, status)| {
                let counts =
                    [status.files, status.turns, status.chunks, status.embedded_chunks].map(|count| count.to_string());
                [scope.agent_id.clone(), scope.audience.clone()].into_iter().chain(counts)
            });
            let mut lines = vec![
                output::table(&["AGENT", "AUDIENCE", "NOTES", "TURNS", "PASSAGES", "EMBEDDED"], rows),
                String::new(),
            ];
            let name = if model.name.is_empty() { String::new() } else { format!("{}, ", model.name) };
            lines.push(format!("Embeddings: {name}{}", describe(&model)));
            if reranker.state() != ModelState::Off {
                lines.push(format!("Reranker: {}, {}", reranker.name, describe(&reranker)));
            }
            for (scope, status) in indexes() {
                lines.extend(status.skipped.iter().map(|it| format!("{}: {} {}", scope.agent_id, it.name, it.reason)));
            }
            lines.join("\n")
        },
    );
    Exit::fine_if(model.state() != ModelState::Failed && statuses.iter().all(|status| status.skipped.is_empty()))
}

shapes! {
    fn model_json(memory::ModelStatus) { model: name or null, state, fetched_bytes, total_bytes, error or null }
    fn scope_json(memory::Scope) { agent: agent_id, audience }
    fn index_json(memory::GetStatusResponse) { files, turns, chunks, embedded: embedded_chunks, skipped { path: name, reason } }
}

fn describe(model: &ModelStatus) -> String {
    let (fetched, total) = (model.fetched_bytes, model.total_bytes);
    match model.state() {
        ModelState::Unspecified | ModelState::Off => "off, so search is by keywords".to_owned(),
        ModelState::Idle => "not loaded until a search or `guildhall memory reindex` needs it".to_owned(),
        ModelState::Fetching if total == 0 => format!("downloading, {} MiB so far", fetched >> 20),
        ModelState::Fetching => format!("downloading {} {} of {} MiB", bar(fetched, total), fetched >> 20, total >> 20),
        ModelState::Loading => "loading".to_owned(),
        ModelState::Ready => "ready".to_owned(),
        ModelState::Failed => format!("failed: {}", model.error),
    }
}

fn bar(done: u64, all: u64) -> String {
    let filled = (done * BAR_WIDTH / all.max(1)).min(BAR_WIDTH) as usize;
    format!("[{}{}]", "#".repeat(filled), "-".repeat(BAR_WIDTH as usize - filled))
}
