//! How the run of a case compares with what the case expects.

use guildhall_proto::instant;
use guildhall_proto::workflow::{CaseResult, FieldCorrection, Run, RunState};
use guildhall_store::workflow::checks;
use guildhall_text::markdown::fenced;
use guildhall_text::{excerpt, folded, say};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::file::{Expectation, STANDARD};
use crate::destination::notify_owners;
use crate::engine::Result;
use crate::workflows::compare::{canonical, differences};
use crate::workflows::execution::Execution;
use crate::workflows::file::CaseRules;

const MAX_DIFFERENCES: usize = 20;

/// What a case's run is judged by.
#[derive(Default, Serialize, Deserialize)]
pub struct Standard {
    pub expect: Expectation,
    pub rules: CaseRules,
}

/// Adds the result of a run that has just ended to its check.
pub async fn record(execution: &mut Execution) -> Result<()> {
    let (run, case) = (&execution.run, execution.run.case.clone().unwrap_or_default());
    let standard: Standard =
        serde_json::from_value(Value::clone(&*execution.artifact(STANDARD).await?)).unwrap_or_default();
    let output = execution.artifact_if_any(&run.output_artifact).await?.unwrap_or_default();
    let post = execution.artifact_if_any(&run.text_artifact).await?.unwrap_or_default();
    let measures = run.measures.unwrap_or_default();
    let result = CaseResult {
        name: case.name,
        is_baseline: case.is_baseline,
        run_id: run.id.clone(),
        valid: measures.valid,
        differences: standard.judge(run, &output, post.as_str().unwrap_or_default()),
        reworded_fields: standard.reworded(&output).try_into().unwrap_or(u32::MAX),
        micro_usd: measures.micro_usd,
        millis: Timestamp::now().duration_since(instant(case.start_time)).as_millis().try_into().unwrap_or(0),
    };
    if case.tells_owners && !result.differences.is_empty() {
        let (language, reason) = (execution.engine.team_language(), fenced("", &result.differences.join("\n")));
        let text = say!(language, "case-failed", workflow = run.workflow, case = result.name, reason = reason);
        // One notice serves the whole check.
        notify_owners(&mut execution.commit, &format!("check:{}", case.check_id), &text);
    }
    checks::add_result(&mut execution.commit, &case.check_id, &result, execution.snapshot.config().run_retention());
    Ok(())
}

impl Standard {
    fn judge(&self, run: &Run, output: &Value, post: &str) -> Vec<String> {
        let expect = &self.expect;
        match (&expect.fails, run.state()) {
            (Some(words), RunState::Failed) if run.failure.contains(words) => return Vec::new(),
            (Some(words), RunState::Succeeded) => {
                return vec![format!("it succeeded, and should have failed with {words:?}")];
            }
            (_, RunState::Failed) => return vec![format!("it failed: {}", excerpt(&run.failure, 400))],
            _ => {}
        }
        let mut found: Vec<String> = self.counted(output).iter().map(described).collect();
        // A model never words a mistake the same way twice. Only the case can say which words were wrong.
        let names_the_words = !expect.says.is_empty() || !expect.avoids.is_empty();
        let part =
            |value: &Value| canonical(&if names_the_words { value.clone() } else { self.compared_part(value.clone()) });
        if expect.rejected.as_ref().is_some_and(|rejected| part(rejected) == part(output)) {
            found.push(
                "it is the output that was rejected; if only a free field was wrong, give the case `says` or `avoids`"
                    .to_owned(),
            );
        }
        let sorted = |mut names: Vec<String>| {
            names.sort();
            names
        };
        let gaps = sorted(run.gaps.iter().map(|gap| gap.source.clone()).collect());
        if let Some(expected) = expect.gaps.clone().map(sorted).filter(|expected| *expected != gaps) {
            found.push(format!("its gaps are {gaps:?}, and should be {expected:?}"));
        }
        let post = folded(&post.replace('\\', ""));
        let says = |words: &&String| post.contains(&folded(&words.replace('\\', "")));
        found.extend(expect.says.iter().filter(|it| !says(it)).map(|words| format!("its post does not say {words:?}")));
        found.extend(expect.avoids.iter().filter(says).map(|words| format!("its post says {words:?}")));
        let violations = run.measures.unwrap_or_default().policy_violations;
        found.extend((violations > 0).then(|| format!("{violations} of its tool calls were refused")));
        found.truncate(MAX_DIFFERENCES);
        found
    }

    /// The differences from the expected output that the rules do not allow.
    fn counted(&self, output: &Value) -> Vec<FieldCorrection> {
        let Some(expected) = &self.expect.output else { return Vec::new() };
        differences(&self.compared_part(expected.clone()), &self.compared_part(output.clone()))
    }

    fn compared_part(&self, value: Value) -> Value {
        match value {
            Value::Object(fields) => {
                let compared = fields.into_iter().filter(|(name, _)| !self.rules.free_fields.contains(name));
                compared.map(|(name, value)| (name, self.compared_part(value))).collect()
            }
            Value::Array(rows) => {
                let mut rows: Vec<Value> = rows.into_iter().map(|row| self.compared_part(row)).collect();
                if self.rules.any_order {
                    rows.sort_by_cached_key(canonical);
                }
                rows.into()
            }
            value => value,
        }
    }

    fn reworded(&self, output: &Value) -> usize {
        let all = self.expect.output.iter().flat_map(|expected| differences(expected, output));
        let is_free = |pointer: &str| pointer.split('/').any(|part| self.rules.free_fields.iter().any(|it| it == part));
        all.filter(|it| is_free(&it.pointer) && !it.before_json.is_empty() && !it.after_json.is_empty()).count()
    }
}

fn described(field: &FieldCorrection) -> String {
    let [expected, found] = [&field.before_json, &field.after_json].map(|json| excerpt(json, 120));
    match (field.pointer.as_str(), expected.as_str(), found.as_str()) {
        ("", ..) => format!("the output is {found}, and should be {expected}"),
        (pointer, "", _) => format!("{pointer} is {found}, and should not be there"),
        (pointer, _, "") => format!("{pointer} is missing, and should be {expected}"),
        (pointer, ..) => format!("{pointer} is {found}, and should be {expected}"),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn judged(standard: Value, output: &Value) -> Vec<String> {
        let run = Run { state: RunState::Succeeded.into(), ..Run::default() };
        serde_json::from_value::<Standard>(standard).unwrap().judge(&run, output, r"A\_B rose")
    }

    #[test]
    fn every_difference_counts_unless_the_file_frees_it() {
        let expect = json!({"output": [{"id": 1, "text": "a"}, {"id": 2, "text": "b"}]});
        let reworded = json!([{"id": 2, "text": "B"}, {"id": 1, "text": "A"}]);
        let loose = json!({"expect": expect, "rules": {"freeFields": ["text"], "anyOrder": true}});
        assert_eq!(judged(json!({"expect": expect, "rules": {}}), &reworded).len(), 4);
        assert!(judged(loose.clone(), &reworded).is_empty());
        assert_eq!(judged(loose, &json!([{"id": 1, "text": "a"}])), ["/1/id is missing, and should be 2"]);
    }

    #[test]
    fn a_rejected_output_does_not_pass_by_being_reworded() {
        let standard = |says| json!({"expect": {"rejected": [{"id": 1, "text": "a"}], "says": says}, "rules": {"freeFields": ["text"]}});
        let reworded = json!([{"id": 1, "text": "A"}]);
        assert_eq!([json!([]), json!(["rose"])].map(|says| judged(standard(says), &reworded).len()), [1, 0]);
    }

    #[test]
    fn each_other_expectation_can_fail_alone() {
        let fails = |expect: Value| judged(json!({"expect": expect, "rules": {}}), &json!([1])).len();
        assert_eq!(fails(json!({"says": ["a_b ROSE"], "avoids": ["fell"], "gaps": [], "rejected": [2]})), 0);
        for expect in [
            json!({"says": ["fell"]}),
            json!({"avoids": ["rose"]}),
            json!({"gaps": ["wire"]}),
            json!({"rejected": [1]}),
            json!({"fails": ""}),
        ] {
            assert_eq!(fails(expect.clone()), 1, "{expect}");
        }
    }
}
