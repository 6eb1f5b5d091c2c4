//! `when` and `each`: skipping a step, making its items, and gathering their results.

use std::collections::BTreeSet;
use std::sync::Arc;

use guildhall_proto::workflow::{RunStep, StepState};
use guildhall_text::{excerpt, say};
use serde_json::Value;

use super::execution::{Execution, Unit};
use super::file::{Code, File, SourceDown};
use super::records::Version;
use super::tally::{self, Finding};
use super::work::{Work, items_artifact};
use crate::engine::Result;

const USUAL_MAX_ITEMS: u32 = 100;

/// Skips a step that is about to begin, or makes its items. It says whether it did either.
pub async fn open(execution: &mut Execution, version: &Version, index: usize) -> Result<bool> {
    let (file, unit) = (version.file(), Unit::whole(index));
    let (step, work) = (&file.steps[index], Work { execution, version, unit });
    let is_skipped = |name: &String| file.maker_of(name).is_some_and(|maker| execution.run.steps[maker].skipped);
    // What was never validated is never rendered.
    let has_no_output = step.code == Some(Code::Render) && step.inputs.iter().any(is_skipped);
    if step.when.is_none() && step.each.is_none() && !has_no_output {
        return Ok(false);
    }
    let scope = work.scope().await?;
    if has_no_output || !step.when.as_ref().map_or(Ok(true), |when| scope.is_true(when)).map_err(work.at("when"))? {
        let nothing = if step.each.is_some() { Value::Array(Vec::new()) } else { Value::Null };
        execution.state_mut(unit).skipped = true;
        execution.finish(unit, step.otherwise.clone().unwrap_or(nothing), "skipped");
        // Having nothing to say is no invalid output.
        execution.measures().valid |= step.code == Some(Code::Validate);
        return Ok(true);
    }
    let Some(each) = &step.each else { return Ok(false) };
    let (list, most) = (scope.value_of(each).map_err(work.at("each"))?, step.max_items.unwrap_or(USUAL_MAX_ITEMS));
    let count = match list.as_array().map(Vec::len) {
        Some(count) if count <= most as usize => count,
        Some(count) => {
            return Err(work.error_at(
                "each",
                format!("it gives {count} items, and maxItems is {most}; filter them, or raise that"),
            ));
        }
        None => {
            return Err(
                work.error_at("each", format!("it gives {}, which is not a list", excerpt(&list.to_string(), 80)))
            );
        }
    };
    if count == 0 {
        execution.finish(unit, list, "its list is empty");
        return Ok(true);
    }
    execution.keep(&items_artifact(step), list);
    let item = |number: usize| RunStep {
        id: format!("{}:{number}", step.id),
        artifact: format!("{}:{number}", step.artifact()),
        state: StepState::Waiting.into(),
        ..RunStep::default()
    };
    let state = execution.state_mut(unit);
    (state.items, state.attempts) = ((1..=count).map(item).collect(), 1);
    state.set_state(StepState::Running);
    Ok(true)
}

/// Ends each step whose items have all ended, or one of whose items has failed it.
pub async fn gather(execution: &mut Execution, version: &Version) -> Result<()> {
    let file = version.file();
    for (index, step) in file.steps.iter().enumerate() {
        let (unit, state) = (Unit::whole(index), &execution.run.steps[index]);
        if state.items.is_empty() || state.state() != StepState::Running {
            continue;
        }
        let failed: Vec<&RunStep> = state.items.iter().filter(|item| item.state() == StepState::Failed).collect();
        let is_fatal = file.failure.item_failed == SourceDown::Fail || failed.len() == state.items.len();
        if let Some(first) = failed.first().filter(|_| is_fatal) {
            let errors = first.errors.iter().map(|error| format!("{}: {error}", first.id)).collect();
            execution.fail(unit, errors);
            continue;
        }
        if state.items.iter().any(|item| matches!(item.state(), StepState::Waiting | StepState::Running)) {
            continue;
        }
        let (items, list) = (state.items.clone(), execution.artifact(&items_artifact(step)).await?);
        let (mut results, mut findings) = (Vec::new(), Vec::new());
        for (number, item) in items.iter().enumerate() {
            if item.state() == StepState::Failed {
                let reason = say!(execution.engine.team_language(), "item-failed", step = step.id);
                findings.push(Finding::Gap { what: tally::label(&step.id, &list[number], number), reason });
                let source = list[number]["source"].as_str().unwrap_or(&step.id).to_owned();
                findings.push(Finding::Dropped { source, why: tally::Why::Failed, count: 1 });
                execution.note(&item.id, &format!("left out: {}", item.errors.join("; ")));
            } else if !item.skipped || step.otherwise.is_some() {
                results.push(Value::clone(&*execution.artifact(&item.artifact).await?));
            }
        }
        // A source that gave the list and none of its items has told nothing.
        findings.extend(
            step.source.clone().filter(|_| items.iter().all(|it| it.skipped)).map(|source| Finding::Lost { source }),
        );
        tally::record(&mut execution.run, &step.id, findings);
        let note = format!(
            "{} of {} items done",
            items.iter().filter(|it| it.state() == StepState::Done && !it.skipped).count(),
            items.len()
        );
        execution.finish(unit, Value::from(results), &note);
    }
    Ok(())
}

/// Sends an invalid output back. If it is the list of an `each`, an error in a row goes to the item that made that row.
pub fn refuse(execution: &mut Execution, file: &File, maker: usize, output: Arc<Value>, errors: Vec<String>) {
    let items = execution.run.steps[maker].items.iter().enumerate();
    let rows: Vec<usize> = items.filter(|(_, item)| item.state() == StepState::Done).map(|(index, _)| index).collect();
    let row_of = |error: &String| {
        error.strip_prefix('/')?.split(['/', ':']).next()?.parse().ok().filter(|row| *row < rows.len())
    };
    let Some(places) =
        errors.iter().map(row_of).collect::<Option<Vec<usize>>>().filter(|_| file.steps[maker].agent.is_some())
    else {
        return execution.refuse_output(file, Unit::whole(maker), output, errors);
    };
    for &row in places.iter().collect::<BTreeSet<_>>() {
        let own = errors.iter().zip(&places).filter(|(_, place)| **place == row);
        let own =
            own.map(|(error, _)| error.trim_start_matches(&format!("/{row}")).trim_start_matches(": ").to_owned());
        execution.refuse_output(file, Unit { step: maker, item: Some(rows[row]) }, output[row].clone(), own.collect());
    }
    execution.state_mut(Unit::whole(maker)).set_state(StepState::Running);
}
