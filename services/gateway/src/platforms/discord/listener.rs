//! Sorts what the shard hears into conversations.

use std::sync::Arc;

use futures::StreamExt;
use guildhall_config::MenuCommand;
use guildhall_store::gateway::{CursorScope, Cursors};
use guildhall_text::Language;
use serenity::all::{Event, Message, Ready};
use tokio::task::JoinSet;
use tokio_stream::wrappers::ReceiverStream;

use super::payload::{ChatMessage, Payload};
use super::rest::Rest;
use super::{catch_up, interactions, shard};
use crate::channels::adapter::{Inbox, Listener, Receipt};
use crate::channels::error::PlatformError;

const ACKNOWLEDGEMENTS_AT_ONCE: usize = 256;

pub struct DiscordListener {
    pub rest: Arc<Rest>,
    pub menu: Vec<MenuCommand>,
    pub language: Language,
}

#[tonic::async_trait]
impl Listener for DiscordListener {
    async fn listen(&self, inbox: &dyn Inbox) -> Result<(), PlatformError> {
        let shard::Socket { mut events, interactions, ended } = shard::connect(&self.rest).await?;
        let cursors = Cursors::new(inbox.store(), &inbox.bot().user);
        let messages = async {
            // These end with the connection.
            let mut chores = JoinSet::new();
            while let Some(event) = events.recv().await {
                match *event {
                    Event::Ready(login) => self.log_in(inbox, &cursors, &login.ready, &mut chores).await?,
                    Event::MessageCreate(created) => accept(inbox, &cursors, &created.message).await?,
                    _ => {}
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
        tokio::try_join!(messages, interactions)?;
        Err(ended.await.unwrap_or_else(|_| PlatformError::unavailable("the connection's thread ended")))
    }
}

impl DiscordListener {
    /// Puts each channel's missed messages ahead of its new ones.
    async fn log_in(
        &self,
        inbox: &dyn Inbox,
        cursors: &Cursors<'_>,
        ready: &Ready,
        chores: &mut JoinSet<()>,
    ) -> Result<(), PlatformError> {
        inbox.report_connected();
        let menu = interactions::slash_commands(&self.menu, self.language);
        chores.spawn(interactions::register(self.rest.clone(), ready.application.id, menu));
        let missed = catch_up::find(&self.rest, cursors, ready.guilds.iter().map(|server| server.id).collect()).await?;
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
async fn accept(inbox: &dyn Inbox, cursors: &Cursors<'_>, message: &Message) -> Result<(), PlatformError> {
    let message = ChatMessage::from(message);
    let origin = &message.origin;
    let scope = origin.guild_id.map_or(origin.cursor_scope(), |server| CursorScope::Server(server.get()));
    cursors.set_if_absent(scope, origin.id - 1).await?;
    inbox.accept(Payload::Message(message.into()).arrival()).await;
    Ok(())
}
