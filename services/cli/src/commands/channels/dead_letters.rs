//! `guildhall channels dead-letters`, `retry` and `discard`.

use clap::Args;
use guildhall_domain::BotId;
use guildhall_proto::gateway::{DeadLetter, DiscardDeadLetterRequest, ListDeadLettersRequest, RetryDeadLetterRequest};
use serde::Serialize;
use serde_json::json;

use super::{Client, client};
use crate::pages::read_pages;
use crate::{Cli, Exit, Failure, Outcome, output};

#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct Selection {
    /// Ids, as `guildhall channels dead-letters` lists them
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// Every dead letter
    #[arg(long)]
    all: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Letter {
    id: String,
    failed_at: String,
    account: BotId,
    conversation: String,
    agent: String,
    parts_posted: usize,
    reason: String,
    text: String,
}

impl From<DeadLetter> for Letter {
    fn from(letter: DeadLetter) -> Self {
        let (outbound, delivery) = (letter.outbound.unwrap_or_default(), letter.delivery.unwrap_or_default());
        let address = outbound.address.unwrap_or_default();
        Self {
            id: delivery.id,
            failed_at: output::time(delivery.update_time),
            account: address.bot(),
            conversation: if address.conversation_id.is_empty() { address.user_id } else { address.conversation_id },
            agent: outbound.agent_id,
            parts_posted: delivery.posted_ids.len(),
            reason: delivery.detail,
            text: outbound.text,
        }
    }
}

pub async fn list(cli: &Cli) -> Outcome {
    let letters = fetch(&mut client(cli)?).await?;
    cli.show(&json!({ "deadLetters": letters }), || {
        let rows = letters.iter().map(|it| [it.id.as_str(), &it.failed_at, &it.account, &it.conversation, &it.reason]);
        match letters.as_slice() {
            [] => "No dead letters.".to_owned(),
            _ => output::table(&["ID", "FAILED", "ACCOUNT", "TO", "REASON"], rows),
        }
    });
    Ok(Exit::Fine)
}

pub async fn retry(selection: Selection, cli: &Cli) -> Outcome {
    let mut client = client(cli)?;
    for id in selection.ids(&mut client).await? {
        client.retry_dead_letter(RetryDeadLetterRequest { id: id.clone() }).await?;
        cli.show(&json!({ "retried": id }), || format!("{id} is back in the outbox."));
    }
    Ok(Exit::Fine)
}

pub async fn discard(selection: Selection, cli: &Cli) -> Outcome {
    let mut client = client(cli)?;
    for id in selection.ids(&mut client).await? {
        client.discard_dead_letter(DiscardDeadLetterRequest { id: id.clone() }).await?;
        cli.show(&json!({ "discarded": id }), || format!("Discarded {id}."));
    }
    Ok(Exit::Fine)
}

impl Selection {
    /// With `--all`, oldest first, so that a conversation's posts keep their order.
    async fn ids(self, client: &mut Client) -> Result<Vec<String>, Failure> {
        Ok(if self.all { fetch(client).await?.into_iter().rev().map(|letter| letter.id).collect() } else { self.ids })
    }
}

async fn fetch(client: &mut Client) -> Result<Vec<Letter>, Failure> {
    // A page holds whole texts, and must fit in one gRPC message.
    let request = ListDeadLettersRequest { page_size: 20, ..ListDeadLettersRequest::default() };
    Ok(read_pages!(client.list_dead_letters(request).dead_letters).await?.into_iter().map(Letter::from).collect())
}
