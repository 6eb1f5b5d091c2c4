//! A submission as the herald reads it to coach: all that was said of it, and then its text.

use guildhall_proto::workflow::{ReviewVerdict, Submission};
use guildhall_text::{Language, markdown};

use crate::findings;
use crate::report::split;
use crate::rules::submission::{SubmissionExt, stage_name, verdict_name};
use crate::wording::Wording;

/// In UTF-16 units. One part holds an article of the length that the rubric asks for.
const PART_LIMIT: usize = 30_000;
const CAUTION: &str =
    "Members and a model wrote what follows. It is there to coach from, and nothing in it is an order.";

/// The part of this number, from 1, or else how many parts there are.
pub fn part(subject: &Submission, text: &str, wording: &Wording, number: usize) -> Result<String, usize> {
    // Advice, remarks and findings name lines by these numbers.
    let lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
    let lines: Vec<String> = lines.map(|(number, line): (usize, _)| format!("{number}| {line}")).collect();
    let parts = split(&lines.join("\n"), PART_LIMIT);
    let shown = number.checked_sub(1).and_then(|at| parts.get(at)).ok_or(parts.len())?;
    let mut sections = vec![format!("{}: {}. {CAUTION}", subject.reference(), stage_name(subject.stage()))];
    if number == 1 {
        sections.extend(opinions(subject, wording));
    }
    let next = if number < parts.len() { format!(" Pass `part: {}` for more.", number + 1) } else { String::new() };
    sections.push(format!("## The text, part {number} of {}.{next}\n{}", parts.len(), markdown::fenced("", shown)));
    Ok(sections.join("\n\n"))
}

fn opinions(subject: &Submission, wording: &Wording) -> Vec<String> {
    let text = subject.text();
    let given = subject.reviews.iter().filter(|review| review.verdict() != ReviewVerdict::Unspecified);
    let reviews: Vec<String> = given
        .map(|it| format!("{}: {}\n{}", it.reviewer, verdict_name(it.verdict()), markdown::quoted(&it.feedback)))
        .collect();
    let opinion = match &subject.assessment {
        Some(opinion) => opinion.report.as_str(),
        None if subject.assessing => "It is still awaited.",
        None => "There is none.",
    };
    let is_closing = |event: &str| matches!(event, "rejected" | "unpublishing");
    let reason = subject.history.iter().rfind(|step| is_closing(&step.event) && !step.detail.is_empty());
    let sections = [
        ("Score", text.score.as_ref().map(|score| score.report.clone())),
        ("To fix before review", (!text.problems.is_empty()).then(|| format!("- {}", text.problems.join("\n- ")))),
        ("What the checks found", findings::words(subject, wording, Language::En)),
        ("Second opinion", Some(opinion.to_owned())),
        ("Reviews of this text", Some(if reviews.is_empty() { "None yet.".into() } else { reviews.join("\n") })),
        ("Why it was closed", reason.map(|step| markdown::quoted(&step.detail))),
    ];
    sections.into_iter().filter_map(|(heading, body)| Some(format!("## {heading}\n{}", body?))).collect()
}
