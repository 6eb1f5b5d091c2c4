//! The `filter` step: keeping, sorting and cutting a list by expressions.

use serde_json::Value;

use super::outcome::{Outcome, Sorted};
use crate::engine::Result;
use crate::workflows::expression::{Expression, Fault};
use crate::workflows::tally::Why;
use crate::workflows::work::Work;

pub async fn filter(work: Work<'_>, items: Vec<Value>) -> Result<Outcome> {
    let (step, mut scope) = (work.step(), work.scope().await?);
    let compiled = |key, text: &Option<String>| text.as_deref().map(Expression::new).transpose().map_err(work.at(key));
    let (keep, sort_by) = (compiled("keep", &step.keep)?, compiled("sortBy", &step.sort_by)?);
    let (mut sorted, mut kept) = (Sorted::default(), Vec::new());
    for (index, item) in items.into_iter().enumerate() {
        scope.set("item", &item);
        let of_item = |key, expression: &Option<Expression>| {
            let fault = |fault: Fault| work.error_at(key, format!("{fault}, for item {}", index + 1));
            expression.as_ref().map(|it| it.evaluate(&scope)).transpose().map_err(fault)
        };
        match of_item("keep", &keep)? {
            Some(verdict) if !verdict.is_true() => sorted.drop(&item, Why::Filtered),
            _ => kept.push((of_item("sortBy", &sort_by)?, item)),
        }
    }
    kept.sort_by(|(a, _), (b, _)| if step.descending == Some(true) { b.cmp(a) } else { a.cmp(b) });
    for (_, item) in kept {
        match step.limit {
            Some(limit) if sorted.kept.len() >= limit as usize => sorted.drop(&item, Why::OverLimit),
            _ => sorted.kept.push(item),
        }
    }
    Ok(sorted.into_made(&step.id, work.execution.engine.team_language()).into())
}
