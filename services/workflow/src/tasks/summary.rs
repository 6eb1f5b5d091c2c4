//! A task's verdict in words, for its delegator and for the person. The doer's own words come last, marked as a claim.

use guildhall_proto::workflow::{Task, TaskState};
use guildhall_text::markdown::quoted;
use guildhall_text::{Language, say, truncate};

use super::facts;
use super::records::{short_name, state_name};

/// How many differences a person is shown. `tasks show` has them all.
const MAX_REASONS: usize = 3;
/// How many verdicts on sub-tasks are passed on.
const MAX_INNER_VERDICTS: usize = 10;

fn doer(task: &Task) -> &str {
    task.hand_off.as_ref().map_or("", |it| if it.harness.is_empty() { &it.agent_id } else { &it.harness })
}

fn inner_verdicts(task: &Task, language: Language) -> Vec<String> {
    let all = task.activity.as_ref().map_or(&[][..], |activity| &activity.inner_verdicts);
    let (earlier, latest) = all.split_at(all.len().saturating_sub(MAX_INNER_VERDICTS));
    let more = (!earlier.is_empty()).then(|| quoted(&say!(language, "task-more-unverified", count = earlier.len())));
    latest.iter().cloned().chain(more).collect()
}

/// The verdicts other than "verified" on a task that has ended, and on its sub-tasks. The person must be shown them.
///
/// Each is a quotation, so that an agent's name in it does not call that agent.
pub fn verdicts(task: &Task, language: Language) -> Vec<String> {
    let attempt = task.attempts.last().cloned().unwrap_or_default();
    let reasons = attempt.differences.iter().map(|it| facts::difference(it, language)).chain([attempt.failure.clone()]);
    let first_line = |reason: String| Some(truncate(reason.lines().next()?.trim_end_matches(':'), 200));
    let mut reasons: Vec<String> = reasons.filter_map(first_line).collect();
    if reasons.len() > MAX_REASONS {
        let more = reasons.split_off(MAX_REASONS).len();
        reasons.push(say!(language, "task-more-reasons", count = more, task = task.id));
    }
    let (name, state) = (short_name(task), state_name(task));
    let heading = say!(language, "task-verdict", task = task.id, name = name, doer = doer(task), state = state);
    let own = quoted(&format!("{heading}\n{}", facts::bullets(reasons.into_iter(), language)));
    (task.state() != TaskState::Verified).then_some(own).into_iter().chain(inner_verdicts(task, language)).collect()
}

/// The verdict and the facts, as the delegator and `tasks show` get them.
pub fn summary(task: &Task) -> String {
    let (hand_off, doer) = (task.hand_off.clone().unwrap_or_default(), doer(task));
    let mut parts = vec![format!("Task {} ({}), by {doer}: {}.", task.id, short_name(task), state_name(task))];
    if task.state() == TaskState::Unverified {
        parts.push("Do not tell anyone that it is done. This verdict is posted with your reply.".to_owned());
    }
    if !task.missing.is_empty() {
        parts.push(format!("Blocked: {}.", task.missing));
    }
    if !task.branch.is_empty() {
        parts.push(format!("Its work is in {}, on the branch {}, and is not merged.", hand_off.cwd, task.branch));
    }
    if let Some(attempt) = task.attempts.last() {
        if task.attempts.len() > 1 {
            parts.push("Its first try was unverified, and was sent back.".to_owned());
        }
        parts.push(facts::for_model(task, attempt));
        parts.extend(attempt.report.iter().map(|report| format!("What {doer} claims:\n{}", quoted(&report.summary))));
    }
    let inner = inner_verdicts(task, Language::En).join("\n");
    parts.extend((!inner.is_empty()).then(|| format!("Verdicts on the tasks that it delegated:\n{inner}")));
    parts.retain(|part| !part.is_empty());
    parts.join("\n")
}

/// What the person gets in place of a reply that was held.
pub fn released_reply(task: &Task, language: Language) -> String {
    [vec![judged_reply(task, language)], inner_verdicts(task, language)].concat().join("\n\n")
}

fn judged_reply(task: &Task, language: Language) -> String {
    let attempt = task.attempts.last().cloned().unwrap_or_default();
    let reply = attempt.report.as_ref().map_or("", |report| &report.summary);
    if task.state() != TaskState::Verified {
        let facts = facts::for_person(task, &attempt, language);
        return say!(language, "reply-unverified", task = task.id, facts = facts, reply = quoted(reply));
    }
    let passed = attempt.reviews.iter().filter(|review| review.state_digest == attempt.state_digest && review.passed());
    let reviewers = passed.map(|review| review.agent_id.as_str()).collect::<Vec<_>>().join(", ");
    let verdict =
        say!(language, "reply-verified", files = attempt.changes.len(), reviewers = reviewers, task = task.id);
    format!("{reply}\n\n{verdict}")
}

#[cfg(test)]
mod tests {
    use guildhall_proto::scorer::Difference;
    use guildhall_proto::workflow::{HandOff, TaskAttempt};

    use super::*;

    fn unverified() -> Task {
        let difference = |code: &str, message: &str| Difference {
            code: code.into(),
            subject: "a.md".into(),
            message: message.into(),
        };
        let differences =
            vec![difference("claimed-not-changed", "a.md did not change"), difference("new-kind", "it is odd")];
        Task {
            id: "1f".into(),
            state: TaskState::Unverified.into(),
            hand_off: Some(HandOff { goal: "Edit it".into(), agent_id: "bo".into(), ..HandOff::default() }),
            attempts: vec![TaskAttempt { differences, state_digest: "0".into(), ..TaskAttempt::default() }],
            ..Task::default()
        }
    }

    #[test]
    fn a_verdict_is_in_the_persons_language_and_an_unknown_difference_keeps_its_message() {
        let english = "> ⚠ Task 1f (Edit it), by bo: **unverified**. Do not count it as done.\n\
                       > - a.md did not change\n> - it is odd";
        assert_eq!(verdicts(&unverified(), Language::En), [english]);
        let korean = verdicts(&unverified(), Language::Ko).concat();
        assert!(korean.contains("**검증 실패**"), "{korean}");
        assert!(korean.contains("없습니다: a.md\n> - it is odd"), "{korean}");
    }

    #[test]
    fn a_held_replys_facts_are_in_the_persons_language_and_the_delegators_are_in_english() {
        assert!(released_reply(&unverified(), Language::Ko).contains("\n바뀐 파일이 없습니다.\n"));
        assert!(summary(&unverified()).contains("Differences:\n- a.md did not change\n- it is odd\nNo file changed."));
    }
}
