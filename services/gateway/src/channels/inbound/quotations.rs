//! Puts what a message quotes into its event, and says who wrote each part as far as code can tell.

use std::time::Duration;

use guildhall_domain::BotId;
use guildhall_proto::common::{Event, Quotation, QuotedWriter};
use guildhall_store::gateway::PostAuthor;
use guildhall_store::{Store, StoreError};
use tokio::time::sleep;

use crate::channels::adapter::{Intake, Quoted, RemoteFile};

/// A post can be read, and replied to, a moment before its author is recorded.
const AUTHOR_PAUSE: Duration = Duration::from_millis(250);

pub(super) async fn add(
    intake: &dyn Intake,
    event: &mut Event,
    files: &mut Vec<RemoteFile>,
    quoted: Vec<Quoted>,
) -> Result<(), StoreError> {
    for quoted in quoted.into_iter().filter(|quoted| !quoted.content.is_empty()) {
        let writer = writer(intake, event, &quoted).await?.into();
        event.quotations.push(Quotation { writer, ..quoted.quotation() });
        event.unread.extend(quoted.content.unread);
        files.extend(quoted.content.files.into_iter().map(|file| RemoteFile { is_quoted: true, ..file }));
    }
    Ok(())
}

async fn writer(intake: &dyn Intake, event: &Event, quoted: &Quoted) -> Result<QuotedWriter, StoreError> {
    if quoted.author_id == event.sender_id() {
        return Ok(QuotedWriter::Sender);
    }
    let Some(account) = intake.team().await.account_of(&quoted.author_id) else { return Ok(QuotedWriter::Unspecified) };
    let author = author_of(intake.store(), event, &account, &quoted.post_id).await?;
    Ok(if author.is_some_and(|author| author.is_unexposed) {
        QuotedWriter::OwnBotUnexposed
    } else {
        QuotedWriter::OwnBot
    })
}

/// Who wrote a post that one of our accounts made in the event's conversation.
pub(super) async fn author_of(
    store: &Store,
    event: &Event,
    account: &str,
    post: &str,
) -> Result<Option<PostAuthor>, StoreError> {
    let Some(address) = event.reply_address.as_ref().filter(|_| !post.is_empty()) else { return Ok(None) };
    let poster = BotId::new(&event.channel, account);
    if let Some(author) = store.post_author(&poster, &address.conversation_id, post).await? {
        return Ok(Some(author));
    }
    sleep(AUTHOR_PAUSE).await;
    store.post_author(&poster, &address.conversation_id, post).await
}
