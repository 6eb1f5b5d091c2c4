//! The lanes that the router adds to or looks into, apart from the sessions' inboxes and the outbox.

use guildhall_config::Application;
use guildhall_domain::{Audience, TurnId};
use guildhall_proto::common::{Event, OwnerCommand};

use crate::{Commit, Queue, Store, StoreError};

/// Passes an owner's command to the tool service.
pub fn add_owner_command(commit: &mut Commit, command: &OwnerCommand) {
    commit.push(&Queue::TOOLS.lane(Queue::ALL, &command.owner), command);
}

/// Passes an owner's command to the workflow service.
pub fn add_workflow_command(commit: &mut Commit, command: &OwnerCommand) {
    commit.push(&crate::workflow::inbox::COMMANDS.lane(Queue::ALL, &command.owner), command);
}

/// Passes a message to the application that has claimed it.
pub fn add_claimed(commit: &mut Commit, application: &dyn Application, event: &Event, audience: &Audience) {
    let inbox = Queue::named(application.name()).lane(Queue::ALL, "inbox");
    commit.push_encoded(&inbox, application.inbox_entry(event, &audience.to_string()));
}

/// Up to `limit` of an audience's turns that have ended, and whose hand-offs are still to be made.
pub async fn ended_turns(store: &Store, audience: &Audience, limit: isize) -> Result<Vec<TurnId>, StoreError> {
    let ids: Vec<String> = store.lane_entries(&Queue::ROUTER.lane(Queue::ALL, &audience.to_string()), 0, limit).await?;
    Ok(ids.into_iter().map(TurnId::from).collect())
}
