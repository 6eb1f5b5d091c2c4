//! In a case, what reads from outside is answered as it was in the run that the case was made from.

use guildhall_store::workflow::runs;
use serde_json::Value;

use crate::call::Call;
use crate::checked::CheckedCall;
use crate::tool::{Output, ToolError};

pub fn applies(call: &Call, checked: &CheckedCall) -> bool {
    checked.entry.properties.brings_outside_text && call.turn.lineage.as_ref().is_some_and(|lineage| lineage.is_frozen)
}

pub async fn answer(call: &Call, checked: &CheckedCall) -> Result<Output, ToolError> {
    let run_id = call.turn.lineage.clone().unwrap_or_default().rehearsed_run_id.into();
    let stored = runs::artifact(call.store(), &run_id, runs::ANSWERS).await?.unwrap_or_default();
    let answers: Vec<Value> = serde_json::from_str(&stored).unwrap_or_default();
    let found =
        answers.iter().find(|it| it["tool"] == checked.entry.name && asks_the_same(&it["arguments"], &checked.args));
    let content = found.and_then(|answer| answer["content"].as_str());
    content
        .map(Output::text)
        .ok_or_else(|| ToolError::failed("it is not to be had in this run; go on with what you have"))
}

/// A page is the same page however much of it is asked for.
fn asks_the_same(recorded: &Value, asked: &Value) -> bool {
    let place = |args: &Value| Some((args["url"].as_str()?.to_owned(), args["offset"].as_u64().unwrap_or(0)));
    recorded == asked || place(asked).is_some() && place(recorded) == place(asked)
}
