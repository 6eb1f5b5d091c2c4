//! Sorts what the socket hears into conversations.

use std::sync::Arc;

use futures::StreamExt;
use guildhall_config::MenuCommand;
use guildhall_store::gateway::{CursorScope, Cursors};
use guildhall_text::Language;
use serde_json::Value;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio_stream::wrappers::ReceiverStream;

use super::ids::id;
use super::payload::{Origin, Payload};
use super::rest::Rest;
use super::socket::{Dispatch, Session};
use super::{catch_up, interactions};
use crate::channels::adapter::{Inbox, Listener, Receipt};
use crate::channels::error::PlatformError;
use crate::channels::json::Lenient;

const WAITING_EVENTS: usize = 2048;
const ACKNOWLEDGEMENTS_AT_ONCE: usize = 256;

pub struct DiscordListener {
    pub rest: Arc<Rest>,
    pub menu: Vec<MenuCommand>,
    pub language: Language,
}

#[tonic::async_trait]
impl Listener for DiscordListener {
    async fn listen(&self, inbox: &dyn Inbox) -> Result<(), PlatformError> {
        let (event_sender, mut events) = mpsc::channel(WAITING_EVENTS);
        let (interaction_sender, interactions) = mpsc::channel(WAITING_EVENTS);
        let session = Session::new(&self.rest, event_sender, interaction_sender);
        let cursors = Cursors::new(inbox.store(), &inbox.bot().user);
        let messages = async {
            // These end with the connection.
            let mut chores = JoinSet::new();
            while let Some(event) = events.recv().await {
                match event {
                    Dispatch::Ready(ready) => self.log_in(inbox, &cursors, &ready, &mut chores).await?,
                    Dispatch::Message { message, is_edit } => accept(inbox, &cursors, message, is_edit).await?,
                }
            }
            Ok::<(), PlatformError>(())
        };
        let interactions = async {
            let accept = |interaction| interactions::accept(&self.rest, inbox, interaction);
            ReceiverStream::new(interactions).for_each_concurrent(ACKNOWLEDGEMENTS_AT_ONCE, accept).await;
            Ok(())
        };
        // Both end with the socket, but only after what it had already received.
        let (_, _, Err(ended)) = tokio::try_join!(messages, interactions, async { Ok(session.run().await) })?;
        Err(ended)
    }
}

impl DiscordListener {
    /// Puts each channel's missed messages ahead of its new ones.
    async fn log_in(
        &self,
        inbox: &dyn Inbox,
        cursors: &Cursors<'_>,
        ready: &Value,
        chores: &mut JoinSet<()>,
    ) -> Result<(), PlatformError> {
        inbox.report_connected();
        let menu = interactions::slash_commands(&self.menu, self.language);
        chores.spawn(interactions::register(self.rest.clone(), ready["application"]["id"].written(), menu));
        let missed = catch_up::find(
            &self.rest,
            cursors,
            ready["guilds"].items().iter().filter_map(|server| id(server["id"].text()).ok()).collect(),
        )
        .await?;
        let mut receipts = Vec::new();
        for gap in missed.gaps {
            receipts.push(inbox.accept(Payload::Gap(gap).arrival()).await);
        }
        let (store, bot_user) = (inbox.store().clone(), inbox.bot().user.clone());
        chores.spawn(async move {
            move_server_cursors(&Cursors::new(&store, &bot_user), receipts, missed.server_cursors).await.ok();
        });
        Ok(())
    }
}

/// If this fails, the next login only reads more than it needs to.
async fn move_server_cursors(
    cursors: &Cursors<'_>,
    gaps: Vec<Receipt>,
    moves: Vec<(CursorScope, u64)>,
) -> Result<(), PlatformError> {
    for gap in gaps {
        gap.stored().await?;
    }
    for (server, newest) in moves {
        cursors.set(server, newest).await?;
    }
    Ok(())
}

/// Discord takes no acknowledgement. A cursor before the message makes sure that it is fetched again after a crash.
async fn accept(inbox: &dyn Inbox, cursors: &Cursors<'_>, message: Value, is_edit: bool) -> Result<(), PlatformError> {
    if let Ok(origin) = Origin::of(&message)
        && !is_edit
    {
        let scope = origin.guild_id.map_or(origin.cursor_scope(), |server| CursorScope::Server(server.0));
        cursors.set_if_absent(scope, origin.id.0.saturating_sub(1)).await?;
    }
    inbox.accept(Payload::Message { message, is_edit }.arrival()).await;
    Ok(())
}
