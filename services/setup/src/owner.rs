//! The fourth step: the person who writes to the bot becomes its owner.
//!
//! Anybody can write to a bot, and an owner can approve commands. So the operator confirms who wrote, by the name and
//! by the code that the bot gave them.

use guildhall_domain::PersonId;
use guildhall_proto::router::pairing_service_client::PairingServiceClient;
use guildhall_proto::router::{ApprovePairingRequest, ListPairingsRequest, Pairing};
use guildhall_rpc::{Channel, Role};
use guildhall_text::{excerpt, say};
use tonic::{Code, Status};

use crate::Setup;

const NAME_CHARS: usize = 60;

/// Somebody who has written to a bot, and waits to be let in.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Candidate {
    pub person: PersonId,
    /// They chose it themselves.
    pub name: String,
    pub code: String,
}

impl From<Pairing> for Candidate {
    fn from(pairing: Pairing) -> Self {
        let sender = pairing.sender.unwrap_or_default();
        let person = PersonId::new(&pairing.channel, &sender.id);
        Self { person, name: excerpt(&sender.name, NAME_CHARS), code: pairing.code }
    }
}

impl Setup {
    fn pairing_service(&self) -> PairingServiceClient<Channel> {
        PairingServiceClient::new(self.clients.channel(Role::Router))
    }

    /// The earliest first.
    pub async fn candidates(&self) -> Result<Vec<Candidate>, Status> {
        let waiting = self.pairing_service().list_pairings(ListPairingsRequest::default()).await?.into_inner();
        Ok(waiting.pairings.into_iter().map(Candidate::from).collect())
    }

    /// Takes a pairing code, or a person as `<platform>:<id>`, who need not have written yet.
    pub async fn make_owner(&self, who: &str) -> Result<PersonId, Status> {
        let request = ApprovePairingRequest { code: who.to_owned(), owner: true, ..ApprovePairingRequest::default() };
        match self.pairing_service().approve_pairing(request).await {
            Ok(approved) => Ok(Candidate::from(approved.into_inner().pairing.unwrap_or_default()).person),
            Err(status) if status.code() == Code::NotFound => {
                Err(Status::not_found(say!(self.language, "owner-unknown", who = who)))
            }
            Err(status) => Err(status),
        }
    }
}
