//! The `validate` step: the output against its schema and its validators.

use std::collections::HashSet;

use guildhall_proto::scorer::row_rule::Kind;
use guildhall_proto::scorer::{CheckOutputRequest, Difference, EvidenceRule, RowRule};
use guildhall_store::workflow::runs::ANSWERS;
use serde_json::{Map, Value, json};

use super::outcome::Outcome;
use super::script;
use crate::engine::Result;
use crate::workflows::file::{Rule, Validator};
use crate::workflows::work::Work;

/// The fields that are taken to hold a name, unless the validator lists its own.
const NAME_FIELDS: [&str; 9] = ["ticker", "company", "symbol", "stock", "issuer", "종목", "종목명", "회사", "기업"];

pub async fn validate(work: Work<'_>) -> Result<Outcome> {
    let (file, inputs) = (work.file(), work.workflow_inputs().await?);
    let output = work.inputs().await?.pop().map(|(_, output)| output).unwrap_or_default();
    let mut rules = Vec::new();
    for validator in &file.validators {
        let kind = match validator.rule {
            Rule::Script => continue,
            Rule::Unique => Kind::Unique(true),
            Rule::OneOf => Kind::OneOfJson(Value::from(list_of(validator, &inputs)).to_string()),
            Rule::Evidence => Kind::Evidence(evidence(work, validator, &inputs, &output).await?),
        };
        rules.push(RowRule { each: validator.each.clone(), field: validator.field.clone(), kind: Some(kind) });
    }
    let request = CheckOutputRequest { output_json: output.to_string(), schema_json: file.output.to_string(), rules };
    let mut verdict = work.execution.engine.checks().check_output(request).await?.into_inner();
    // A script may count on the schema.
    let has_its_shape = verdict.differences.iter().all(|it| !matches!(it.code.as_str(), "schema" | "no-rows"));
    for validator in file.validators.iter().filter(|it| it.rule == Rule::Script && has_its_shape) {
        let difference = |message| Difference { code: "script".to_owned(), subject: String::new(), message };
        verdict.differences.extend(script::complaints(work, validator, &output).await?.into_iter().map(difference));
    }
    Ok(Outcome::Judged { output, verdict })
}

fn list_of(validator: &Validator, inputs: &Value) -> Vec<Value> {
    validator.input.as_ref().and_then(|name| inputs[name].as_array()).cloned().unwrap_or_default()
}

async fn evidence(work: Work<'_>, validator: &Validator, inputs: &Value, output: &Value) -> Result<EvidenceRule> {
    let rows = if validator.each.is_empty() { output } else { &output[&validator.each] };
    let cited: HashSet<&str> =
        rows.as_array().into_iter().flatten().filter_map(|row| row[&validator.field].as_str()).collect();
    let collected = work.execution.artifact(validator.artifact.as_deref().unwrap_or_default()).await?;
    let answers = work.execution.artifact_if_any(ANSWERS).await?.unwrap_or_default();
    let with_pages = |item: &Value| {
        let fetched =
            answers.as_array().into_iter().flatten().filter(|answer| answer["arguments"]["url"] == item["url"]);
        let mut item = item.clone();
        item["fetched pages"] = fetched.map(|answer| answer["content"].clone()).collect();
        item
    };
    let own = collected.as_array().map_or(std::slice::from_ref(&*collected), Vec::as_slice).iter();
    let all = own.flat_map(|item| [item].into_iter().chain(item["also"].as_array().into_iter().flatten()));
    let items: Value =
        all.filter(|item| item["url"].as_str().is_some_and(|url| cited.contains(url))).map(with_pages).collect();

    let name_fields = validator.names.clone().unwrap_or_else(|| NAME_FIELDS.map(str::to_owned).into());
    let lists = work.file().validators.iter().filter(|it| it.rule == Rule::OneOf && name_fields.contains(&it.field));
    let listed =
        lists.flat_map(|it| list_of(it, inputs)).filter_map(|name| Some((name.as_str()?.to_owned(), json!([]))));
    let aliases = validator.aliases.iter().filter_map(|name| inputs[name].as_object()).flatten();
    let spellings = |others: &Value| if others.is_array() { others.clone() } else { json!([others]) };
    let names: Map<String, Value> =
        listed.chain(aliases.map(|(name, others)| (name.clone(), spellings(others)))).collect();
    let needs_quote =
        work.file().row_schema(&validator.each)["required"].as_array().is_some_and(|it| it.contains(&json!("quote")));
    Ok(EvidenceRule {
        time_field: validator.time_field.clone().unwrap_or_default(),
        items_json: items.to_string(),
        claim_fields: validator.claims.clone().unwrap_or_default(),
        name_fields,
        quote_field: validator.quote.clone().or(needs_quote.then(|| "quote".to_owned())).unwrap_or_default(),
        names_json: Value::from(names).to_string(),
    })
}
