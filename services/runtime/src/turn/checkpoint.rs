//! What a replica that takes a turn over needs beside the journal, so that it tells the model the same things.

use guildhall_proto::runtime::Checkpoint;
use guildhall_proto::{instant, stamp};
use guildhall_store::{Commit, StoreError};

use super::context::TurnContext;
use super::conversation::Conversation;
use super::limits::Limits;
use super::setup::Setup;
use crate::prompt::system::{SystemPrompt, join};

pub struct Checkpoints<'a> {
    context: &'a TurnContext<'a>,
    /// How many notices the stored checkpoint has. `None` while there is no checkpoint.
    notices_stored: Option<usize>,
}

impl<'a> Checkpoints<'a> {
    pub fn new(context: &'a TurnContext<'a>) -> Self {
        Self { context, notices_stored: None }
    }

    /// Goes back to the prompt that the turn began with. The turn may have changed the prompt's files since.
    pub async fn restore(
        &mut self,
        setup: &mut Setup,
        conversation: &mut Conversation<'_>,
        limits: &mut Limits<'_>,
    ) -> Result<(), StoreError> {
        if conversation.steps().is_empty() {
            return Ok(());
        }
        let Some(checkpoint) = self.context.store.checkpoint(&self.context.id).await? else { return Ok(()) };
        if checkpoint.start_time.is_some() {
            conversation.now = instant(checkpoint.start_time).to_zoned_datetime(self.context.config.timezone());
        }
        self.notices_stored = Some(checkpoint.notices.len());
        (conversation.notices, limits.warned_of) = (checkpoint.notices, checkpoint.near_limit);
        setup.system = SystemPrompt::restored(checkpoint.steady_prompt, checkpoint.passing_prompt);
        Ok(())
    }

    /// Adds the checkpoint to the commit, if it has changed.
    pub fn save(&mut self, commit: &mut Commit, setup: &Setup, conversation: &Conversation, limits: &Limits) {
        let notices = conversation.notices.len();
        if self.notices_stored.replace(notices) != Some(notices) {
            let checkpoint = Checkpoint {
                steady_prompt: join(&setup.system.steady),
                passing_prompt: join(&setup.system.passing),
                start_time: Some(stamp(conversation.now.timestamp())),
                notices: conversation.notices.clone(),
                near_limit: limits.warned_of.clone(),
            };
            commit.checkpoint(&self.context.id, Some(&checkpoint));
        }
    }

    /// Removes any checkpoint, in the commit that ends the turn.
    pub fn remove(self, commit: &mut Commit) {
        if self.notices_stored.is_some() || self.context.job.is_takeover() {
            commit.checkpoint(&self.context.id, None);
        }
    }
}
