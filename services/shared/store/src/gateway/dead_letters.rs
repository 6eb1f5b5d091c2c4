//! Posts that could not be delivered. They are kept whole, so that they can be sent once the cause is fixed.

use guildhall_domain::DeliveryId;
use guildhall_proto::common::{Delivery, DeliveryStatus, Outbound};
use guildhall_proto::gateway::DeadLetter;
use jiff::Timestamp;
use prost::Message;
use redis::Cmd;

use crate::{Commit, RETENTION, Store, StoreError, paging};

/// Delivery ids, by the microsecond of their failure.
const INDEX: &str = "channel:dead";

fn letter_key(id: &str) -> String {
    format!("channel:dead:{id}")
}

impl Commit {
    pub fn add_dead_letter(&mut self, outbound: &Outbound, delivery: &Delivery, now: Timestamp) -> &mut Self {
        let letter = DeadLetter { outbound: Some(outbound.clone()), delivery: Some(delivery.clone()) };
        self.write(&Cmd::set_ex(letter_key(&delivery.id), letter.encode_to_vec(), RETENTION.as_secs()))
            .write(&Cmd::zadd(INDEX, &delivery.id, now.as_microsecond()))
            .trim_microseconds(INDEX, now.as_millisecond(), RETENTION)
            .expire(INDEX, RETENTION)
    }
}

impl Store {
    /// A page of letters without their files' bytes, newest first, and the next page's token.
    pub async fn dead_letters(&self, size: usize, token: &str) -> Result<(Vec<DeadLetter>, String), StoreError> {
        let (ids, next) = paging::newest_first(self, INDEX, size, token).await?;
        let mut letters = Vec::new();
        // One at a time, since each may hold megabytes of files.
        for id in ids {
            let read = Cmd::get(letter_key(&String::from_utf8_lossy(&id)));
            if let Some(mut letter) = self.message::<DeadLetter>(&read).await? {
                letter.outbound.iter_mut().flat_map(|it| &mut it.files).for_each(|file| file.content = Vec::new());
                letters.push(letter);
            }
        }
        Ok((letters, next))
    }

    /// Puts a letter back in the outbox, and says whether there was one.
    pub async fn retry_dead_letter(&self, id: &DeliveryId) -> Result<bool, StoreError> {
        let letter = self.message(&Cmd::get(letter_key(id))).await?;
        let Some(DeadLetter { outbound: Some(outbound), delivery: Some(delivery) }) = letter else { return Ok(false) };
        // Receipts for its other parts may have come since it failed.
        let delivery = self.delivery(id).await?.unwrap_or(delivery);
        let (status, update_time) = (DeliveryStatus::Sending.into(), Some(guildhall_proto::now()));
        let delivery = Delivery { status, update_time, detail: String::new(), ..delivery };
        removal(id).record_delivery(&delivery).queue_outbound(&outbound).run_unless_done(self).await
    }

    /// Deletes a letter, and says whether there was one.
    pub async fn discard_dead_letter(&self, id: &DeliveryId) -> Result<bool, StoreError> {
        removal(id).run_unless_done(self).await
    }
}

fn removal(id: &DeliveryId) -> Commit {
    let (key, mut commit) = (letter_key(id), Commit::new());
    commit.expect(&Cmd::exists(&key), 1).write(&Cmd::del(&key)).write(&Cmd::zrem(INDEX, id.as_str()));
    commit
}
