//! An owner who writes while a yellow call waits may be objecting to it, in any words. So the call is held.

use std::collections::HashMap;

use guildhall_proto::common::Event;
use guildhall_store::{Commit, Store, StoreError, approval_notice_id};

use crate::decide::{Action, ChatCommand, Plan};

/// Each yellow call that would run by itself, with the agents whose work it is part of.
pub(super) type Unopposed = HashMap<String, Vec<String>>;

/// The calls that an owner's message may be about.
#[derive(Debug, PartialEq, Eq)]
enum Target {
    None,
    /// It approves or denies this call. The call is held, in case its wait ends before the tool service reads that.
    Named(String),
    /// The calls of the agents that it goes to, and the calls whose notice came to this chat.
    Addressed,
    All,
}

fn target(command: Option<&ChatCommand>, unopposed: &Unopposed) -> Target {
    let Some(command) = command else { return Target::Addressed };
    let id = command.arguments.split_whitespace().next().unwrap_or_default().to_uppercase();
    let could_be_an_id = id.len() == 6 && id.contains(|it: char| it.is_ascii_digit());
    match command.name {
        "approve" | "deny" if unopposed.contains_key(&id) => Target::Named(id),
        "deny" if !could_be_an_id => Target::All,
        "stop" => Target::Addressed,
        "new" if !command.arguments.is_empty() => Target::Addressed,
        _ => Target::None,
    }
}

/// Holds the calls in the commit that accepts the owner's message, whether or not an agent gets the message.
pub(super) async fn hold(
    store: &Store,
    commit: &mut Commit,
    (event, plan): (&Event, &Plan),
    unopposed: &Unopposed,
) -> Result<(), StoreError> {
    let (target, mut held) = (target(ChatCommand::of(event).as_ref(), unopposed), Vec::new());
    for (id, agent_ids) in unopposed {
        let is_held = match &target {
            Target::None => false,
            Target::Named(named) => named == id,
            Target::Addressed => is_for_any(event, plan, agent_ids) || answers_notice(store, event, id).await?,
            Target::All => true,
        };
        if is_held {
            held.push(id.as_str());
        }
    }
    commit.hold_calls(&event.person(), &held);
    Ok(())
}

fn is_for_any(event: &Event, plan: &Plan, agent_ids: &[String]) -> bool {
    let assigned = plan.decision.assignments.iter().map(|assignment| &assignment.agent_id);
    let mut addressed = assigned.chain(event.api.iter().map(|api| &api.agent_id)).chain([&event.reply_to_agent_id]);
    // A message that a limit turned away was for some agent, and the decision no longer says which.
    matches!(plan.action, Action::Refuse) || addressed.any(|agent_id| agent_ids.contains(agent_id))
}

/// A notice comes through whichever bot the owner last wrote to, which may speak for another agent or for none.
async fn answers_notice(store: &Store, event: &Event, approval_id: &str) -> Result<bool, StoreError> {
    if !event.is_direct() {
        return Ok(false);
    }
    let here = event.bot();
    Ok(store.notice_copies(&approval_notice_id(approval_id)).await?.values().any(|account| here == *account))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_and_a_denial_that_names_nothing_hold_and_other_commands_do_not() {
        let unopposed = Unopposed::from([("4F7K2M".to_owned(), Vec::new())]);
        let of = |text: &str| {
            target(ChatCommand::of(&Event { text: text.to_owned(), ..Event::default() }).as_ref(), &unopposed)
        };
        assert_eq!(["올리지 마", "/stop", "/new do not", "/cancel"].map(of), [const { Target::Addressed }; 4]);
        assert_eq!(["/deny", "/deny please no"].map(of), [const { Target::All }; 2]);
        assert_eq!(of("/deny 4f7k2m not today"), Target::Named("4F7K2M".to_owned()));
        assert_eq!(["/status", "/approve 9X9X9X", "/deny 9X9X9X"].map(of), [const { Target::None }; 3]);
    }
}
