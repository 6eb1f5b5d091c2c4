//! `/approve`, `/deny` and objections in words, from someone whom the router has found to be an owner.

use std::sync::Arc;

use guildhall_proto::common::{Outbound, OwnerCommand};
use guildhall_proto::tools::{ApprovalState, Coverage, DecideApprovalRequest, Tier};
use guildhall_store::tools::approvals;
use guildhall_store::{Commit, HOLD_COMMAND, Job, StoreError, retry_on_conflict};
use guildhall_text::say;

use super::error::DecisionError;
use super::{decide, notice, waits, wording};
use crate::toolbox::Toolbox;

pub async fn handle(toolbox: Arc<Toolbox>, job: Job) -> Result<(), StoreError> {
    let command: OwnerCommand = job.entry()?;
    // After a conflict with another decision, the next try tells the owner about that one.
    retry_on_conflict(|| answer(&toolbox, &job, &command)).await
}

async fn answer(toolbox: &Toolbox, job: &Job, command: &OwnerCommand) -> Result<(), StoreError> {
    if command.command == HOLD_COMMAND {
        return hold(toolbox, job, command).await;
    }
    let (mut commit, language) = (Commit::new(), toolbox.settings().config().language_for(command.sender.as_ref()));
    let text = match parse(&command.command, &command.arguments) {
        None => say!(language, "usage"),
        Some(request) => match decide::decide(&toolbox.store, &mut commit, &command.owner, &request).await {
            Ok(approval) => wording::decided(language, &approval, &request),
            Err(DecisionError::Refused(why)) => format!("{} {}", say!(language, "nothing-done"), why.say(language)),
            Err(DecisionError::Store(error)) => return Err(error),
        },
    };
    let (id, address) = (format!("{}/decision", command.message_id), command.reply_address.clone());
    commit.answer_with(&Outbound { id, address, text, ..Outbound::default() }, command.chat());
    commit.finish(job).run(&toolbox.store).await
}

/// The router has already kept these calls from running by themselves. This records it, and tells the owners.
async fn hold(toolbox: &Toolbox, job: &Job, command: &OwnerCommand) -> Result<(), StoreError> {
    let mut commit = Commit::new();
    for id in command.arguments.split_whitespace() {
        let Some(approval) = approvals::find(&toolbox.store, id).await? else { continue };
        match (approval.state(), approval.tier()) {
            (ApprovalState::Pending, Tier::Yellow) => waits::hold(toolbox, &mut commit, &approval, &command.owner),
            (ApprovalState::Unopposed, _) => {
                _ = commit.notify_owners(&notice::too_late(toolbox.owners_language(), &approval))
            }
            _ => {}
        }
    }
    commit.finish(job).run(&toolbox.store).await
}

/// OpenClaw's `allow-once`, `allow-always` and `deny` are understood too.
fn parse(command: &str, arguments: &str) -> Option<DecideApprovalRequest> {
    let (id, rest) = first_word(arguments);
    let (word, tail) = first_word(rest);
    let denial = DecideApprovalRequest { id: Some(id).filter(|id| !id.is_empty())?.to_owned(), ..Default::default() };
    let coverage = match (command, word.to_lowercase().as_str(), tail) {
        ("deny", ..) => return Some(DecideApprovalRequest { comment: rest.to_owned(), ..denial }),
        ("approve", "deny", _) => return Some(DecideApprovalRequest { comment: tail.to_owned(), ..denial }),
        ("approve", "" | "once" | "allow-once", "") => Coverage::Unspecified,
        ("approve", "task", "") => Coverage::Task,
        ("approve", "task", all) if all.eq_ignore_ascii_case("all") => Coverage::AllInTask,
        ("approve", "always" | "allow-always", _) => Coverage::Pattern,
        _ => return None,
    };
    let pattern = tail.trim_matches('`').to_owned();
    Some(DecideApprovalRequest { approve: true, coverage: coverage.into(), pattern, ..denial })
}

fn first_word(text: &str) -> (&str, &str) {
    let (word, rest) = text.trim().split_once(char::is_whitespace).unwrap_or((text.trim(), ""));
    (word, rest.trim())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_command_approves_only_when_it_plainly_says_so() {
        let read = |command, arguments| {
            parse(command, arguments).map(|it| (it.approve, it.coverage(), it.pattern + &it.comment))
        };
        assert_eq!(read("approve", " 4f7k "), Some((true, Coverage::Unspecified, String::new())));
        assert_eq!(read("approve", "4F7K Task"), Some((true, Coverage::Task, String::new())));
        assert_eq!(read("approve", "4F7K always `git log *`"), Some((true, Coverage::Pattern, "git log *".into())));
        assert_eq!(read("approve", "4F7K deny"), Some((false, Coverage::Unspecified, String::new())));
        assert_eq!(read("deny", "4F7K not today"), Some((false, Coverage::Unspecified, "not today".into())));
        assert_eq!(
            [read("approve", ""), read("approve", "4F7K no"), read("approve", "4F7K task 2")],
            [None, None, None]
        );
    }

    proptest! {
        #[test]
        fn no_denial_and_no_unknown_word_approves(id in "[0-9A-Z]{4}", gap in "[ \t\n\u{3000}]{1,2}", rest in "\\PC{0,12}") {
            prop_assert_eq!(parse("deny", &[&*id, &rest].join(&gap)).map(|it| (it.approve, it.id)), Some((false, id.clone())));
            for word in ["deny", "no", "아니요"] {
                prop_assert!(parse("approve", &[&*id, word, &rest].join(&gap)).is_none_or(|it| !it.approve));
            }
        }
    }
}
