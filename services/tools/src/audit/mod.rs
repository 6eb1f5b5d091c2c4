//! The audit log. Services queue events with the work that they record; one worker at a time chains them.

mod blocks;
mod chain;
mod service;

use std::sync::Arc;
use std::time::Duration;

use guildhall_domain::Speaker;
use guildhall_proto::common::{ToolResult, ToolStatus};
use guildhall_proto::tools::AuditEvent;
use guildhall_store::tools::audit::Appender;
use guildhall_store::{Commit, Job, Queue, StoreError, Worker};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

pub use self::chain::{Line, Verifier};
pub(crate) use self::service::Audit;
use crate::call::Call;
use crate::redact::Redactor;
use crate::text;
use crate::toolbox::Toolbox;

const BATCH: isize = 256;
/// Lets events gather, so that chaining them does not double the disk syncs of the calls that they record.
const GATHER: Duration = Duration::from_millis(25);
const MAX_STRING_BYTES: usize = 1000;
const MAX_DETAIL_BYTES: usize = 8000;

pub(crate) fn add(commit: &mut Commit, event: AuditEvent) {
    commit.audit(&AuditEvent { create_time: Some(guildhall_proto::now()), ..event });
}

/// The event of a call that has ended. What a call returned is left out: it is the audience's, not the operator's.
pub(crate) fn of_call(call: &Call, result: &ToolResult, allowed_by: &str) -> AuditEvent {
    let json = &call.request.arguments_json;
    let mut detail = json!({"arguments": serde_json::from_str::<Value>(json).unwrap_or_else(|_| json.as_str().into())});
    let receipt = result.receipt.clone().unwrap_or_default();
    let files =
        receipt.files.iter().map(|it| json!({"path": it.path, "before": it.sha256_before, "after": it.sha256_after}));
    let is_published = result.tool == "publish" && result.status() == ToolStatus::Ok && !receipt.rehearsed;
    let is_told = is_published || result.status() != ToolStatus::Ok && receipt.exit_code.is_none();
    for (key, value) in [
        ("result", if is_told { result.content.as_str() } else { "" }.into()),
        ("leave", allowed_by.into()),
        ("exitCode", receipt.exit_code.into()),
        ("delivery", receipt.delivery_id.as_str().into()),
        ("files", files.collect::<Value>()),
    ] {
        if ![Value::Null, json!(""), json!([])].contains(&value) {
            detail[key] = value;
        }
    }
    shorten(&mut detail, &call.settings.redactor);
    let actor = match (&call.trusted, call.is_operators()) {
        (Some(_), _) => "system".to_owned(),
        (None, true) => "operator".to_owned(),
        (None, false) => Speaker::Agent(call.agent_id()).to_string(),
    };
    AuditEvent {
        kind: if is_published { "publication" } else { "tool" }.to_owned(),
        actor,
        agent_id: call.turn.agent_id.clone(),
        audience: call.turn.audience.clone(),
        turn_id: call.turn.id.clone(),
        action: result.tool.clone(),
        outcome: match receipt.rehearsed {
            true => "rehearsed".to_owned(),
            false => result.status().as_str_name().trim_start_matches("TOOL_STATUS_").to_lowercase(),
        },
        detail: detail.to_string(),
        create_time: None,
    }
}

/// Masks before it cuts, so that no half of a secret is left.
fn shorten(value: &mut Value, redactor: &Redactor) {
    match value {
        Value::String(string) => *string = text::fit(redactor.mask_known(std::mem::take(string)), MAX_STRING_BYTES),
        Value::Array(items) => items.iter_mut().for_each(|item| shorten(item, redactor)),
        Value::Object(members) => members.values_mut().for_each(|member| shorten(member, redactor)),
        _ => {}
    }
}

pub(crate) async fn keep_chaining(toolbox: &Arc<Toolbox>, stop: &CancellationToken) {
    let (store, toolbox) = (toolbox.store.clone(), toolbox.clone());
    let chain = move |job| chain_waiting(toolbox.clone(), job);
    Worker::new(store, Queue::AUDIT, 1, || vec![Queue::ALL.to_owned()], chain).run(stop.clone()).await;
}

async fn chain_waiting(toolbox: Arc<Toolbox>, job: Job) -> Result<(), StoreError> {
    let (store, settings) = (&toolbox.store, toolbox.settings());
    if store.lane_entries::<AuditEvent>(&job.lane, BATCH, 1).await?.is_empty() {
        tokio::time::sleep(GATHER).await;
    }
    let events: Vec<AuditEvent> = store.lane_entries(&job.lane, 0, BATCH).await?;
    let (mut log, mut commit) = (Appender::resume(store).await?, Commit::new());
    commit.finish_entries(&job, events.len());
    for event in events {
        let detail = text::fit(settings.redactor.mask_likely(event.detail), MAX_DETAIL_BYTES);
        let entry = chain::append(log.head(), AuditEvent { detail, ..event });
        log.append(&mut commit, entry);
    }
    log.finish(&mut commit);
    commit.run(store).await
}
