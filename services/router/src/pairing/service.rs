//! `PairingService`.

use guildhall_config::Config;
use guildhall_proto::common::Outbound;
use guildhall_proto::router::pairing_service_server::PairingService;
use guildhall_proto::router::{
    ApprovePairingRequest, ApprovePairingResponse, ListPairingsRequest, ListPairingsResponse, Pairing,
    RevokePairingRequest, RevokePairingResponse,
};
use guildhall_proto::tools::AuditEvent;
use guildhall_rpc::{require_operator, store_status};
use guildhall_store::redis::Cmd;
use guildhall_store::{Commit, StoreError};
use prost::Message;
use tonic::{Request, Response, Status};

use super::{Waiting, approved_key};
use crate::decide::{Bot, PLATFORMS};
use crate::notices;
use crate::paging::page_of;
use crate::router::{MAX_ATTEMPTS, Router, too_contended};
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

    /// The request with this code, taken from among those that wait with it.
    async fn take(&self, request: &ApprovePairingRequest) -> Result<(Pairing, Waiting), Status> {
        for (channel, account_id) in accounts(self.router.rules().config(), &request.channel)? {
            let mut waiting = Waiting::read(&self.router.store, channel, &account_id).await.map_err(store_status)?;
            let has_code = |pairing: &Pairing| pairing.code.eq_ignore_ascii_case(request.code.trim());
            if let Some(position) = waiting.pairings.iter().position(has_code) {
                return Ok((waiting.pairings.remove(position), waiting));
            }
        }
        Err(Status::not_found(
            "no request has that code, which lasts an hour; `guildhall pairing list` shows those that wait",
        ))
    }
}

#[tonic::async_trait]
impl PairingService for Pairings {
    async fn list_pairings(&self, request: Request<ListPairingsRequest>) -> Reply<ListPairingsResponse> {
        let (request, store) = (request.into_inner(), &self.router.store);
        let mut all: Vec<Pairing> = Vec::new();
        for (channel, account_id) in accounts(self.router.rules().config(), &request.channel)? {
            let found = match request.approved {
                true => store.messages(&Cmd::hvals(approved_key(channel, &account_id))).await,
                false => Waiting::read(store, channel, &account_id).await.map(|waiting| waiting.pairings),
            };
            all.extend(found.map_err(store_status)?);
        }
        all.sort_by_key(|pairing| pairing.create_time.map(|time| (time.seconds, time.nanos)));
        let (pairings, next_page_token) = page_of(all, request.page_size, &request.page_token)?;
        Ok(Response::new(ListPairingsResponse { pairings, next_page_token }))
    }

    async fn approve_pairing(&self, request: Request<ApprovePairingRequest>) -> Reply<ApprovePairingResponse> {
        require_operator(&request)?;
        let request = request.into_inner();
        for _ in 0..MAX_ATTEMPTS {
            let (asked, waiting) = self.take(&request).await?;
            let sender_id = asked.sender.as_ref().map(|sender| sender.id.clone()).unwrap_or_default();
            let person = format!("{}:{sender_id}", asked.channel);
            let mut commit = Commit::new();
            // First, so that if the config can't be changed the code is still good.
            if request.owner {
                self.versions.add_owner(&person).await?;
                self.router.feed.refresh().await.map_err(store_status)?;
                notices::reach_through(&mut commit, &person, &asked.account_id);
            }
            waiting.write(&mut commit);
            if asked.address.is_some() {
                let text =
                    format!("You are in{}. Send your message again.", if request.owner { ", as an owner" } else { "" });
                let (id, address) = (format!("pairing:{}", asked.code), asked.address.clone());
                commit.queue_outbound(&Outbound { id, address, text, ..Outbound::default() });
            }
            let create_time = Some(guildhall_proto::now());
            let pairing = Pairing { code: String::new(), create_time, expire_time: None, address: None, ..asked };
            let key = approved_key(&pairing.channel, &pairing.account_id);
            commit.write(&Cmd::hset(key, sender_id, pairing.encode_to_vec()));
            commit.audit(&audit("approve", format!("{person} may write to bot {}", pairing.account_id)));
            match commit.run(&self.router.store).await {
                Ok(()) => return Ok(Response::new(ApprovePairingResponse { pairing: Some(pairing) })),
                Err(StoreError::Conflict { .. }) => {}
                Err(error) => return Err(store_status(error)),
            }
        }
        Err(too_contended())
    }

    async fn revoke_pairing(&self, request: Request<RevokePairingRequest>) -> Reply<RevokePairingResponse> {
        require_operator(&request)?;
        let (person, rules) = (request.into_inner().person, self.router.rules());
        let Some((channel, sender_id)) = person.split_once(':').filter(|(channel, _)| !channel.is_empty()) else {
            return Err(Status::invalid_argument("name the person as <channel>:<id>, such as discord:42"));
        };
        if rules.config().is_owner(&person) {
            let message =
                format!("{person} is an owner, and is heard without pairing; take them out of `owners` first");
            return Err(Status::failed_precondition(message));
        }
        let (mut commit, mut account_ids) = (Commit::new(), Vec::new());
        for (_, account_id) in accounts(rules.config(), channel)? {
            let key = approved_key(channel, &account_id);
            if self.router.store.query(&Cmd::hexists(&key, sender_id)).await.map_err(store_status)? {
                commit.write(&Cmd::hdel(&key, sender_id));
                account_ids.push(account_id);
            }
        }
        if account_ids.is_empty() {
            return Err(Status::not_found(format!(
                "{person} is not paired; `guildhall pairing list --approved` shows who is"
            )));
        }
        commit.audit(&audit("revoke", person)).run(&self.router.store).await.map_err(store_status)?;
        Ok(Response::new(RevokePairingResponse { account_ids }))
    }
}

/// Each account's channel and id; only one channel's, unless `only` is empty.
fn accounts(config: &Config, only: &str) -> Result<Vec<(&'static str, String)>, Status> {
    if !only.is_empty() && !PLATFORMS.contains(&only) {
        return Err(Status::invalid_argument("the channel must be discord, telegram or slack"));
    }
    let channels = PLATFORMS.into_iter().filter(|channel| only.is_empty() || only == *channel);
    Ok(channels.flat_map(|channel| Bot::all(config, channel).map(move |bot| (channel, bot.id().to_owned()))).collect())
}

fn audit(action: &str, detail: String) -> AuditEvent {
    let (kind, actor, outcome) = ("pairing".to_owned(), "operator".to_owned(), "ok".to_owned());
    AuditEvent { kind, actor, action: action.to_owned(), outcome, detail, ..AuditEvent::default() }
}
