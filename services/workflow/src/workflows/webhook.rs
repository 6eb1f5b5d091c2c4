//! A signed request that starts a run.

use guildhall_config::Secret;
use guildhall_proto::workflow::{GivenInputs, ReceiveWebhookResponse};
use guildhall_store::refusals::Cause;
use guildhall_store::workflow::workflows::StoredWorkflow;
use tonic::Code;

use super::inputs::Unlisted;
use super::start::{self, Trigger};
use crate::engine::{Error, Result};
use crate::webhooks::{Payload, Request};

/// The secret of the workflow of this name, if it has a webhook.
pub async fn secret(request: &Request<'_>) -> Result<Option<Secret>> {
    let workflow = StoredWorkflow::read(&request.engine.store, request.name).await?.workflow;
    let has_one = !(workflow.webhook_variable.is_empty() || workflow.retired);
    Ok(has_one.then(|| Secret::variable(&workflow.webhook_variable)))
}

/// `key` tells this delivery from every other.
pub async fn start_runs(request: &Request<'_>, key: String, payload: Payload) -> Result<ReceiveWebhookResponse> {
    let (engine, name) = (request.engine, request.name);
    let json = match payload.json {
        Some(inputs) => inputs.to_string(),
        None if payload.text.is_empty() => String::new(),
        None => return Err(request.refuse(Cause::Unreadable, "the body is not JSON").await),
    };
    let inputs = GivenInputs { json, pairs: Vec::new() };
    let trigger =
        Trigger { name, key, due: engine.clock.now(), inputs, unlisted: Unlisted::LeftOut, started_by: "webhook" };
    let started = match start::on_trigger(engine, &trigger).await {
        // A faulty file's error quotes the file, which is not for the sender.
        Err(Error::Call(status)) if status.code() == Code::FailedPrecondition => {
            let detail = "the workflow can't run now; its owner can see why with `guildhall workflow list`";
            return Err(request.refuse(Cause::NotReady, detail).await);
        }
        Err(Error::Call(status)) if status.code() == Code::InvalidArgument => {
            return Err(request.refuse(Cause::Unreadable, status.message()).await);
        }
        started => started?,
    };
    let answer = if started.is_repeat { request.repeat().await? } else { ReceiveWebhookResponse::default() };
    Ok(ReceiveWebhookResponse { run_ids: started.runs.into_iter().map(|run| run.id).collect(), ..answer })
}
