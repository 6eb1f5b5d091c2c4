//! Replacing a post's buttons by what was decided.

use guildhall_domain::DeliveryId;
use guildhall_proto::common::{Decided, Settlement};
use guildhall_proto::gateway::{PostPart, PostPlan};
use guildhall_store::{Commit, StoreError};
use guildhall_text::{Language, say};
use tracing::warn;

use crate::channels::adapter::{ChatPlatform, MessageSender};
use crate::channels::error::LOOKUP_RETRY;
use crate::channels::{Shared, text};

/// It does nothing unless the post was made, and still has a button about the subject.
pub(super) async fn show(
    shared: &Shared,
    platform: &ChatPlatform,
    sender: &dyn MessageSender,
    settlement: &Settlement,
    ending: &mut Commit,
) -> Result<(), StoreError> {
    let id = DeliveryId::from(&settlement.post_id);
    let (plan, delivery) = tokio::try_join!(shared.store.post_plan(&id), shared.store.delivery(&id))?;
    let (Some(mut plan), Some(delivery), Some(edits)) = (plan, delivery, &platform.edits) else { return Ok(()) };
    let PostPlan { parts, address: Some(address), buttons } = &mut plan else { return Ok(()) };
    let is_settled =
        buttons.extract_if(.., |it| it.command.split_whitespace().any(|word| word == settlement.subject)).count() > 0;
    let post = parts.len().checked_sub(1).and_then(|last| delivery.posted_ids.get(last));
    let (Some(post), Some(part), true) = (post, parts.last_mut(), is_settled) else { return Ok(()) };

    // The buttons were labelled in their reader's language.
    let team = shared.config.current().config().language_for(None);
    let mut line = wording(
        Language::of_message(&part.plain).filter(|it| *it == Language::Ko).unwrap_or(team),
        settlement.decided(),
    );
    if !buttons.is_empty() {
        line = format!("{line} ({})", settlement.subject);
    }
    let escape = platform.dialect.escape;
    let markup = if edits.may_fetch_links && part.markup.contains("://") {
        escape(&text::inert(&part.plain))
    } else {
        part.markup.clone()
    };
    *part = PostPart {
        markup: format!("{markup}\n\n{}", escape(&line)),
        plain: format!("{}\n\n{line}", part.plain),
        table: Vec::new(),
    };
    match LOOKUP_RETRY.run(|| sender.edit(address, post, part, buttons)).await {
        Ok(()) => _ = ending.record_post_plan(&id, &plan),
        Err(error) => warn!(delivery = settlement.post_id, "a post's buttons were left as they are: {error}"),
    }
    Ok(())
}

fn wording(language: Language, decided: Decided) -> String {
    match decided {
        Decided::Approved => say!(language, "decided-approved"),
        Decided::Denied => say!(language, "decided-denied"),
        Decided::Expired => say!(language, "decided-expired"),
        Decided::Unopposed => say!(language, "decided-unopposed"),
        Decided::Cancelled => say!(language, "decided-cancelled"),
        Decided::Continued => say!(language, "decided-continued"),
        Decided::Finished | Decided::Unspecified => say!(language, "decided-finished"),
    }
}
