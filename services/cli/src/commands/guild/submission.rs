//! A submission, for a person and for a script.

use guildhall_proto::workflow::{Manuscript, Submission};
use serde_json::Value;

use crate::commands::score::opinion_json;
use crate::json::{merge, shapes};
use crate::output;

shapes! {
    pub fn summary_json(workflow::Submission) {
        id, reference: self => reference, stage, author,
        total: manuscript => |text: &Manuscript| text.score.as_ref().map(|score| score.total),
        reviewers: reviews.reviewer, submitted: create_time,
        title: manuscript => |text: &Manuscript| text.outline.as_ref().map(|outline| outline.title.clone()),
    }
    fn details_json(workflow::Submission) {
        hash: manuscript.hash, slug: manuscript.slug,
        categories: manuscript.score.categories { name, score, max, evidence },
        advice: manuscript.score.advice { category, gain, line, text },
        problems: manuscript.problems,
        checking_links, links: doubtful_links { url, line, state, status },
        near_copies { id: submission_id, author, percent },
        small_fix or null { reviewed, characters, edits { line, before, after } },
        updates, adopted_path,
        second_opinion: assessment or null => opinion_json,
        reviews { reviewer, verdict or null, feedback, due: due_time },
        approvers,
        publication or null { commit, paths, url, failure },
        impact or null { total, out_of, closed, parts { name, points, weight, evidence } },
        history { time: create_time, event, by: actor, detail },
    }
}

pub fn full_json(submission: &Submission) -> Value {
    let mut full = merge([summary_json(submission), details_json(submission)]);
    for pointer in ["/categories", "/impact/parts"] {
        full.pointer_mut(pointer).into_iter().for_each(key_by_name);
    }
    full
}

/// Turns a list of objects into one object, whose keys are their names.
fn key_by_name(list: &mut Value) {
    let entries = list.as_array_mut().into_iter().flatten().filter_map(|entry| {
        let name = entry.as_object_mut()?.shift_remove("name")?;
        Some((name.as_str()?.to_owned(), entry.take()))
    });
    *list = entries.collect();
}

/// The id and the start of the text's hash, such as `SUB-001@1a2b3c4d`.
fn reference(submission: &Submission) -> String {
    format!("{}@{:.8}", submission.id, submission.manuscript.as_ref().map_or("", |text| &text.hash))
}

pub fn text(summary: String, submission: &Submission) -> String {
    let opinion = submission.assessment.iter().map(|opinion| opinion.report.clone());
    let reviews = submission
        .reviews
        .iter()
        .filter(|it| !it.feedback.is_empty())
        .map(|it| format!("{}: {}", it.reviewer, it.feedback));
    let failure = submission
        .publication
        .iter()
        .filter(|it| !it.failure.is_empty())
        .map(|it| format!("Not pushed yet: {}", it.failure));
    let steps = submission
        .history
        .iter()
        .map(|it| [output::time(it.create_time), it.event.clone(), it.actor.clone(), it.detail.clone()]);
    let history = output::table(&["TIME", "EVENT", "BY", "DETAIL"], steps);
    [summary].into_iter().chain(opinion).chain(reviews).chain(failure).chain([history]).collect::<Vec<_>>().join("\n\n")
}
