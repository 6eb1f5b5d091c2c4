//! The fourth step: the person who writes to the bot becomes its owner.
//!
//! Anybody can write to a bot, and an owner can approve commands. So the operator confirms who wrote, by the name and
//! by the code that the bot gave them.

use std::collections::HashSet;

use guildhall_domain::PersonId;
use guildhall_proto::instant;
use guildhall_proto::router::pairing_service_client::PairingServiceClient;
use guildhall_proto::router::{ApprovePairingRequest, ListMessagesRequest, ListPairingsRequest, Pairing};
use guildhall_rpc::{Channel, Role};
use guildhall_text::{excerpt, say};
use jiff::{SignedDuration, Timestamp};
use tonic::{Code, Status};

use crate::{NAME_CHARS, Setup};

/// As long as a code lasts.
const RECENT: SignedDuration = SignedDuration::from_hours(1);

/// Somebody who has written to a bot in private within the last hour.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Candidate {
    pub person: PersonId,
    /// They chose it themselves.
    pub name: String,
    /// Empty if the bot gave them none, as when it has a list of senders.
    pub code: String,
    /// When they last wrote.
    pub time: Timestamp,
}

impl Setup {
    fn pairing_service(&self) -> PairingServiceClient<Channel> {
        PairingServiceClient::new(self.clients.channel(Role::Router))
    }

    /// The latest first.
    pub async fn candidates(&self) -> Result<Vec<Candidate>, Status> {
        let mut all: Vec<Candidate> = Vec::new();
        let platforms: Vec<_> = self.serving().await?.config.channels.platforms().collect();
        for platform in platforms {
            let request = ListMessagesRequest { room: format!("{}:direct", platform.name), ..Default::default() };
            for message in self.clients.router().list_messages(request).await?.into_inner().messages {
                let Some(sender) = message.sender.filter(|sender| !sender.is_bot) else { continue };
                let person = PersonId::new(platform.name, &sender.id);
                let (name, time) = (excerpt(&sender.name, NAME_CHARS), instant(message.create_time));
                all.push(Candidate { person, name, code: String::new(), time });
            }
        }
        all.sort_by_key(|candidate| std::cmp::Reverse(candidate.time));
        let (now, mut seen) = (Timestamp::now(), HashSet::new());
        all.retain(|it| now.duration_since(it.time) < RECENT && seen.insert(it.person.clone()));
        // The codes are read last, since a code is stored with its message.
        for pairing in self.pairing_service().list_pairings(ListPairingsRequest::default()).await?.into_inner().pairings
        {
            if let Some(holder) = all.iter_mut().find(|it| it.person == person_of(&pairing)) {
                holder.code = pairing.code;
            }
        }
        Ok(all)
    }

    /// Takes a pairing code, or a person as `<platform>:<id>`, who need not have written yet.
    pub async fn make_owner(&self, who: &str) -> Result<PersonId, Status> {
        let request = ApprovePairingRequest {
            code: guildhall_config::Descriptor::plain_person(who),
            owner: true,
            ..ApprovePairingRequest::default()
        };
        match self.pairing_service().approve_pairing(request).await {
            Ok(approved) => Ok(person_of(&approved.into_inner().pairing.unwrap_or_default())),
            Err(status) if status.code() == Code::NotFound => {
                Err(Status::not_found(say!(self.language, "owner-unknown", who = who)))
            }
            Err(status) => Err(status),
        }
    }
}

fn person_of(pairing: &Pairing) -> PersonId {
    PersonId::new(&pairing.channel, pairing.sender.as_ref().map_or("", |sender| &sender.id))
}
