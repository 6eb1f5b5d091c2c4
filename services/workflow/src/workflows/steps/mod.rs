//! The steps that code does.

mod feed_reader;
mod feeds;
mod items;
mod render;
mod times;

use guildhall_proto::scorer::row_rule::Kind;
use guildhall_proto::scorer::{CheckOutputRequest, CheckOutputResponse, EvidenceRule, RowRule};
use guildhall_proto::workflow::SourceGap;
use serde_json::{Value, json};

pub use self::feed_reader::FEED_READER;
pub use self::render::{placeholders, rows};
use super::execution::Execution;
use super::file::{Code, File, Rule, Step};
use super::records;
use crate::engine::{Error, Result};
use guildhall_proto::instant;

pub enum Outcome {
    Made {
        artifact: Value,
        gaps: Vec<SourceGap>,
        note: String,
    },
    /// Another try may go better.
    Failed(String),
    Judged {
        output: Value,
        verdict: CheckOutputResponse,
    },
}

pub async fn inputs(execution: &Execution, step: &Step) -> Result<Vec<Value>> {
    let mut inputs = Vec::new();
    for name in &step.inputs {
        inputs.push(records::artifact(&execution.engine.store, &execution.id, name).await?);
    }
    Ok(inputs)
}

pub async fn run(execution: &Execution, file: &File, index: usize) -> Result<Outcome> {
    let (Execution { engine, snapshot, run, .. }, step) = (execution, &file.steps[index]);
    let mut inputs = inputs(execution, step).await?;
    let filter = match step.code {
        Some(Code::ReadFeeds) => return feeds::read(engine, file, step, run.steps[index].attempts).await,
        Some(Code::Validate) => return validate(execution, file, inputs.pop().unwrap_or_default()).await,
        Some(Code::Render) | None => {
            let (template, output) = (step.template.clone().unwrap_or_default(), inputs.pop().unwrap_or_default());
            let (zone, language) = (file.zone(snapshot.config()), engine.team_language());
            let text = render::render(&template, &output, run, file.sources.len(), &zone, language);
            return Ok(Outcome::Made { artifact: text.into(), gaps: Vec::new(), note: "rendered".to_owned() });
        }
        Some(Code::NormalizeUrls) => items::Filter::Urls,
        Some(Code::ParseTimes) => items::Filter::Times,
        Some(Code::Window) => items::Filter::Window { end: instant(run.due_time), hours: step.hours.unwrap_or(24) },
        Some(Code::Deduplicate) => items::Filter::Duplicates,
    };
    let mut all = Vec::new();
    for (name, input) in step.inputs.iter().zip(inputs) {
        let Value::Array(list) = input else {
            return Err(Error::invalid(format!("the step {} needs a list, but {name} is not a list", step.id)));
        };
        all.extend(list);
    }
    let (kept, note) = filter.apply(all);
    Ok(Outcome::Made { artifact: kept.into(), gaps: Vec::new(), note })
}

async fn validate(execution: &Execution, file: &File, output: Value) -> Result<Outcome> {
    let mut rules = Vec::new();
    for validator in &file.validators {
        let kind = match validator.rule {
            Rule::Unique => Kind::Unique(true),
            Rule::OneOf => {
                let list = validator.input.as_ref().and_then(|name| file.inputs.get(name));
                Kind::OneOfJson(list.unwrap_or(&json!([])).to_string())
            }
            Rule::Evidence => {
                let name = validator.artifact.as_deref().unwrap_or_default();
                let collected = records::artifact(&execution.engine.store, &execution.id, name).await?;
                let facts = |item: &Value| json!({"url": item["url"], "published_at": item["published_at"]});
                let items: Value = collected.as_array().into_iter().flatten().map(facts).collect();
                let time_field = validator.time_field.clone().unwrap_or_default();
                Kind::Evidence(EvidenceRule { time_field, items_json: items.to_string() })
            }
        };
        rules.push(RowRule { each: validator.each.clone(), field: validator.field.clone(), kind: Some(kind) });
    }
    let request = CheckOutputRequest { output_json: output.to_string(), schema_json: file.output.to_string(), rules };
    Ok(Outcome::Judged { output, verdict: execution.engine.checks().check_output(request).await?.into_inner() })
}
