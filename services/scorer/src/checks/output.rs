//! An output, compared with its JSON Schema and the rules for its rows.

use std::collections::HashSet;

use guildhall_proto::scorer::row_rule::Kind;
use guildhall_proto::scorer::{CheckOutputRequest, CheckOutputResponse, Difference, RowRule};
use guildhall_text::truncate;
use serde_json::Value;

use super::difference;
use super::evidence::{Evidence, Names};

const MAX_DIFFERENCES: usize = 20;
const MAX_MESSAGE_CHARS: usize = 300;

/// Why an output could not be judged at all.
#[derive(Debug, thiserror::Error)]
pub enum BadContract {
    #[error("a schema, a rule's list or the output is not JSON: {0}")]
    Json(#[from] serde_json::Error),
    #[error("the schema is not a JSON Schema: {0}")]
    Schema(String),
}

pub fn judge(request: &CheckOutputRequest) -> Result<CheckOutputResponse, BadContract> {
    let output: Value = serde_json::from_str(&request.output_json)?;
    let validator = jsonschema::options()
        .should_validate_formats(true)
        .build(&serde_json::from_str(&request.schema_json)?)
        .map_err(|error| BadContract::Schema(error.to_string()))?;
    let mut verdict = CheckOutputResponse::default();
    for error in validator.iter_errors(&output).take(MAX_DIFFERENCES) {
        verdict.differences.push(at("schema", &error.instance_path().to_string(), &error.masked().to_string()));
    }
    for rule in &request.rules {
        apply(rule, &output, &mut verdict)?;
    }
    verdict.differences.truncate(MAX_DIFFERENCES);
    Ok(verdict)
}

fn apply(rule: &RowRule, output: &Value, verdict: &mut CheckOutputResponse) -> Result<(), BadContract> {
    let (list, pointer) =
        if rule.each.is_empty() { (output, String::new()) } else { (&output[&rule.each], format!("/{}", rule.each)) };
    let Some(rows) = list.as_array() else {
        // A rule with nothing to look at must not pass.
        verdict.differences.push(at("no-rows", &pointer, "a list is required here"));
        return Ok(());
    };
    let cells =
        rows.iter().enumerate().map(|(index, row)| (format!("{pointer}/{index}/{}", rule.field), &row[&rule.field]));
    match &rule.kind {
        None => {}
        Some(Kind::Unique(_)) => {
            let mut seen = HashSet::new();
            for (pointer, value) in cells.filter(|(_, value)| !seen.insert(value.to_string())) {
                verdict.differences.push(at("not-unique", &pointer, &format!("{value} is in an earlier row too")));
            }
        }
        Some(Kind::OneOfJson(list)) => {
            let allowed: Vec<Value> = serde_json::from_str(list)?;
            for (pointer, value) in cells.filter(|(_, value)| !allowed.contains(value)) {
                verdict.differences.push(at("not-listed", &pointer, &format!("{value} is not one of {list}")));
            }
        }
        Some(Kind::Evidence(evidence)) => {
            let items: Vec<Value> = serde_json::from_str(&evidence.items_json)?;
            let names =
                if evidence.names_json.is_empty() { Names::new() } else { serde_json::from_str(&evidence.names_json)? };
            let evidence = Evidence::new(evidence, &rule.field, &items, &names);
            for (index, row) in rows.iter().enumerate() {
                let lacks = evidence.lacks(row);
                verdict.events += 1;
                verdict.unsupported_events += u32::from(!lacks.is_empty());
                let difference =
                    |(field, lack): (&str, String)| at("unsupported", &format!("{pointer}/{index}/{field}"), &lack);
                verdict.differences.extend(lacks.into_iter().map(difference));
            }
        }
    }
    Ok(())
}

fn at(code: &str, pointer: &str, problem: &str) -> Difference {
    let problem = truncate(problem, MAX_MESSAGE_CHARS);
    difference(code, pointer, format!("{}: {problem}", if pointer.is_empty() { "the output" } else { pointer }))
}

#[cfg(test)]
mod tests {
    use guildhall_proto::scorer::EvidenceRule;
    use serde_json::json;

    use super::*;

    fn judged(output: &Value, schema: &Value, field: &str, kind: Option<Kind>) -> CheckOutputResponse {
        let rule = RowRule { each: "events".into(), field: field.into(), kind };
        let (output_json, schema_json) = (output.to_string(), schema.to_string());
        judge(&CheckOutputRequest { output_json, schema_json, rules: vec![rule] }).unwrap()
    }

    fn subjects(verdict: &CheckOutputResponse) -> Vec<&str> {
        verdict.differences.iter().map(|difference| difference.subject.as_str()).collect()
    }

    #[test]
    fn a_schema_error_names_its_place() {
        let schema = json!({"properties": {"events": {"items": {"required": ["ticker"]}}}});
        let verdict = judged(&json!({"events": [{"ticker": "A"}, {}]}), &schema, "ticker", None);
        assert_eq!(verdict.differences[0].message, "/events/1: \"ticker\" is a required property");
    }

    #[test]
    fn an_event_needs_a_collected_url_and_that_items_time() {
        let items = json!([{"url": "https://a.example/1", "published_at": "2027-01-04T00:00:00Z"}]);
        let kind = Kind::Evidence(EvidenceRule {
            time_field: "at".into(),
            items_json: items.to_string(),
            ..Default::default()
        });
        let output = json!({"events": [
            {"url": "https://a.example/1", "at": "2027-01-04T09:00:00+09:00"},
            {"url": "https://a.example/1", "at": "2027-01-05T00:00:00Z"},
            {"url": "https://a.example/2", "at": "2027-01-04T00:00:00Z"},
            {}]});
        let verdict = judged(&output, &json!(true), "url", Some(kind));
        assert_eq!((verdict.events, verdict.unsupported_events), (4, 3));
        assert_eq!(subjects(&verdict), ["/events/1/at", "/events/2/url", "/events/3/url"]);
    }

    #[test]
    fn rows_are_held_to_a_list_and_to_being_unique() {
        let output = json!({"events": [{"ticker": "A"}, {"ticker": "Z"}, {"ticker": "A"}]});
        let listed = judged(&output, &json!(true), "ticker", Some(Kind::OneOfJson(r#"["A"]"#.into())));
        assert_eq!(subjects(&listed), ["/events/1/ticker"]);
        assert_eq!(subjects(&judged(&output, &json!(true), "ticker", Some(Kind::Unique(true)))), ["/events/2/ticker"]);
    }

    #[test]
    fn a_rule_whose_list_is_missing_fails() {
        assert_eq!(subjects(&judged(&json!("none"), &json!(true), "url", Some(Kind::Unique(true)))), ["/events"]);
    }
}
