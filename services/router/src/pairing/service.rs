//! `PairingService`.

use guildhall_config::{BotAccount, Config, Descriptor, EXAMPLE_PLATFORM};
use guildhall_domain::{BotId, PersonId};
use guildhall_proto::common::{Outbound, Sender};
use guildhall_proto::router::pairing_service_server::PairingService;
use guildhall_proto::router::{
    ApprovePairingRequest, ApprovePairingResponse, ListPairingsRequest, ListPairingsResponse, Pairing,
    RevokePairingRequest, RevokePairingResponse,
};
use guildhall_proto::tools::AuditEvent;
use guildhall_rpc::{paging, require_operator, store_status};
use guildhall_store::router::notices;
use guildhall_store::router::pairings::{self, PendingPairings};
use guildhall_store::{Commit, retry_on_conflict};
use guildhall_text::say;
use tonic::{Request, Response, Status};

use crate::error::CallError;
use crate::router::{PAGES, Router};
use crate::versions::Versions;

type Reply<T> = Result<Response<T>, Status>;

pub(crate) struct Pairings {
    router: Router,
    versions: Versions,
}

impl Pairings {
    pub fn new(router: Router, versions: Versions) -> Self {
        Self { router, versions }
    }

    /// The request with this code, and the others that still wait on its bot. A new owner may be approved already.
    async fn take(&self, request: &ApprovePairingRequest) -> Result<(Pairing, PendingPairings), CallError> {
        let (store, named) = (&self.router.store, request.code.trim());
        let is_named = |pairing: &Pairing| {
            !named.is_empty() && (pairing.code.eq_ignore_ascii_case(named) || person(pairing) == named)
        };
        for bot in bots(self.router.rules().config(), &request.channel)? {
            let mut waiting = PendingPairings::read(store, &bot).await?;
            if let Some(position) = waiting.pairings.iter().position(is_named) {
                return Ok((waiting.pairings.remove(position), waiting));
            }
            if request.owner
                && let Some(approved) = pairings::approved(store, &bot).await?.into_iter().find(is_named)
            {
                return Ok((approved, waiting));
            }
        }
        // Somebody who has not written yet can be made an owner by their id, as in the config.
        let (rules, platform_and_id) = (self.router.rules(), named.split_once(':').filter(|_| request.owner));
        if let Some((platform, id)) = platform_and_id
            && let platform = Descriptor::own_name(platform)
            && let Some(bot) = rules.config().channels.accounts_on(platform).find(|bot| (bot.platform.is_id)(id))
        {
            let (channel, account_id) = (platform.to_owned(), bot.id.to_string());
            let sender = Some(Sender { id: id.to_owned(), ..Sender::default() });
            let pairing = Pairing { channel, account_id, sender, ..Pairing::default() };
            return Ok((pairing, PendingPairings::read(store, &bot.bot_id()).await?));
        }
        let message = "no request has that code, which lasts an hour; `guildhall pairing list` shows those that wait";
        Err(Status::not_found(message).into())
    }

    async fn approve(&self, request: &ApprovePairingRequest) -> Result<Pairing, CallError> {
        let (asked, waiting) = self.take(request).await?;
        let person = person(&asked);
        let mut commit = Commit::new();
        // The config is changed first, so that the code still works if that fails.
        if request.owner {
            self.versions.add_owner(&person).await?;
            self.router.feed.refresh().await?;
            notices::set_owner_account(&mut commit, &person, &asked.account_id.as_str().into());
        }
        waiting.write(&mut commit);
        if asked.address.is_some() {
            let language = self.router.rules().config().language_for(asked.sender.as_ref());
            let text = if request.owner { say!(language, "paired-as-owner") } else { say!(language, "paired") };
            let (id, address) = (format!("pairing:{}:{}", asked.code, request.owner), asked.address.clone());
            commit.queue_outbound(&Outbound { id, address, text, ..Outbound::default() });
        }
        let create_time = Some(guildhall_proto::now());
        // The code and the address are kept, so that the operator can still make them an owner with that code.
        let pairing = Pairing { create_time, expire_time: None, ..asked };
        pairings::approve(&mut commit, &BotId::new(&pairing.channel, &pairing.account_id), &person, &pairing);
        commit.audit(&audit("approve", format!("{person} may write to bot {}", pairing.account_id)));
        commit.run(&self.router.store).await?;
        Ok(as_approved(pairing))
    }
}

#[tonic::async_trait]
impl PairingService for Pairings {
    async fn list_pairings(&self, request: Request<ListPairingsRequest>) -> Reply<ListPairingsResponse> {
        let (request, store) = (request.into_inner(), &self.router.store);
        let mut all: Vec<Pairing> = Vec::new();
        for bot in bots(self.router.rules().config(), &request.channel)? {
            let found = match request.approved {
                true => pairings::approved(store, &bot).await.map(|all| all.into_iter().map(as_approved).collect()),
                false => PendingPairings::read(store, &bot).await.map(|waiting| waiting.pairings),
            };
            all.extend(found.map_err(store_status)?);
        }
        all.sort_by_key(|pairing| guildhall_proto::instant(pairing.create_time));
        let (pairings, next_page_token) = paging::by_offset(all, PAGES.size(request.page_size), &request.page_token)?;
        Ok(Response::new(ListPairingsResponse { pairings, next_page_token }))
    }

    async fn approve_pairing(&self, request: Request<ApprovePairingRequest>) -> Reply<ApprovePairingResponse> {
        require_operator(&request)?;
        let pairing = retry_on_conflict(|| self.approve(request.get_ref())).await?;
        Ok(Response::new(ApprovePairingResponse { pairing: Some(pairing) }))
    }

    async fn revoke_pairing(&self, request: Request<RevokePairingRequest>) -> Reply<RevokePairingResponse> {
        require_operator(&request)?;
        let (rules, store) = (self.router.rules(), &self.router.store);
        let person: PersonId = request.get_ref().person.parse().map_err(|_| {
            Status::invalid_argument(format!("name the person as <channel>:<id>, such as {EXAMPLE_PLATFORM}:42"))
        })?;
        if rules.config().is_owner(&person) {
            let message =
                format!("{person} is an owner, and is heard without pairing; take them out of `owners` first");
            return Err(Status::failed_precondition(message));
        }
        let (mut commit, mut account_ids) = (Commit::new(), Vec::new());
        for bot in bots(rules.config(), person.platform())? {
            if pairings::is_approved(store, &bot, &person).await.map_err(store_status)? {
                pairings::revoke(&mut commit, &bot, &person);
                account_ids.push(bot.local_id().to_owned());
            }
        }
        if account_ids.is_empty() {
            let message = format!("{person} is not paired; `guildhall pairing list --approved` shows who is");
            return Err(Status::not_found(message));
        }
        commit.audit(&audit("revoke", person.into())).run(store).await.map_err(store_status)?;
        Ok(Response::new(RevokePairingResponse { account_ids }))
    }
}

fn person(pairing: &Pairing) -> PersonId {
    PersonId::new(&pairing.channel, pairing.sender.as_ref().map_or("", |sender| &sender.id))
}

fn as_approved(pairing: Pairing) -> Pairing {
    Pairing { code: String::new(), address: None, ..pairing }
}

/// The bots on one platform, or on all of them if `platform` is empty.
fn bots(config: &Config, platform: &str) -> Result<Vec<BotId>, Status> {
    let platform = Descriptor::own_name(platform);
    if !platform.is_empty() && config.channels.platform(platform).is_none() {
        return Err(Status::invalid_argument(format!("the channel must be {}", config.channels.platform_names())));
    }
    let accounts = config.channels.accounts().iter().filter(|bot| platform.is_empty() || bot.platform.name == platform);
    Ok(accounts.map(BotAccount::bot_id).collect())
}

fn audit(action: &str, detail: String) -> AuditEvent {
    let (kind, actor, outcome) = ("pairing".to_owned(), "operator".to_owned(), "ok".to_owned());
    AuditEvent { kind, actor, action: action.to_owned(), outcome, detail, ..AuditEvent::default() }
}
