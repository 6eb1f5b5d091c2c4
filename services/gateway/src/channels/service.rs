//! The gRPC face of the channels.

use std::sync::Arc;

use guildhall_proto::gateway::channels_service_server::ChannelsService;
use guildhall_proto::gateway::{
    AccountState, AccountStatus, DiscardDeadLetterRequest, DiscardDeadLetterResponse, ListAccountsRequest,
    ListAccountsResponse, ListDeadLettersRequest, ListDeadLettersResponse, ProbeAccountRequest, ProbeAccountResponse,
    RetryDeadLetterRequest, RetryDeadLetterResponse,
};
use guildhall_rpc::{Role, require_operator, store_status};
use guildhall_store::{Queue, StoreError};
use tonic::{Request, Response, Status};

use super::accounts::{Settings, published_status};
use super::outbox::dead_letters;
use super::{Hub, probe};

const MAX_PAGE: u32 = 100;

pub struct Service(pub(super) Arc<Hub>);

#[tonic::async_trait]
impl ChannelsService for Service {
    async fn list_accounts(
        &self,
        request: Request<ListAccountsRequest>,
    ) -> Result<Response<ListAccountsResponse>, Status> {
        let (size, from) = page(request.get_ref().page_size, &request.get_ref().page_token)?;
        let from = from.unwrap_or(0) as usize;
        let snapshot = self.0.config.current();
        let rest: Vec<Settings> = Settings::all(snapshot.config()).skip(from).collect();
        let replicas = self.0.store.replicas().await.map_err(store_status)?;
        let gateways = replicas.iter().filter(|replica| replica.role == Role::Gateway.name()).count() as u32;
        let mut accounts = Vec::new();
        for settings in rest.iter().take(size) {
            let status = self.status(settings).await.map_err(store_status)?;
            let standby_count = if status.holder.is_empty() { 0 } else { gateways.saturating_sub(1) };
            accounts.push(AccountStatus { standby_count, ..status });
        }
        let next_page_token = if rest.len() > size { (from + size).to_string() } else { String::new() };
        Ok(Response::new(ListAccountsResponse { accounts, next_page_token }))
    }

    async fn probe_account(
        &self,
        request: Request<ProbeAccountRequest>,
    ) -> Result<Response<ProbeAccountResponse>, Status> {
        let ProbeAccountRequest { channel, account_id } = request.into_inner();
        let snapshot = self.0.config.current();
        let settings = Settings::find(snapshot.config(), &channel, &account_id);
        let (Some(settings), Some(account)) = (settings, self.0.accounts.get(&channel, &account_id)) else {
            let remedy = "`guildhall channels status` lists the accounts";
            return Err(Status::not_found(format!("no {channel} account `{account_id}` is enabled: {remedy}")));
        };
        let status = self.status(&settings).await.map_err(store_status)?;
        Ok(Response::new(ProbeAccountResponse { checks: probe::run(&account, &settings, &status).await }))
    }

    async fn list_dead_letters(
        &self,
        request: Request<ListDeadLettersRequest>,
    ) -> Result<Response<ListDeadLettersResponse>, Status> {
        let (size, before) = page(request.get_ref().page_size, &request.get_ref().page_token)?;
        let (dead_letters, next) = dead_letters::list(&self.0.store, before, size).await.map_err(store_status)?;
        let next_page_token = next.map(|next| next.to_string()).unwrap_or_default();
        Ok(Response::new(ListDeadLettersResponse { dead_letters, next_page_token }))
    }

    async fn retry_dead_letter(
        &self,
        request: Request<RetryDeadLetterRequest>,
    ) -> Result<Response<RetryDeadLetterResponse>, Status> {
        require_operator(&request)?;
        let id = &request.get_ref().id;
        found(id, dead_letters::retry(&self.0.store, id).await, RetryDeadLetterResponse {})
    }

    async fn discard_dead_letter(
        &self,
        request: Request<DiscardDeadLetterRequest>,
    ) -> Result<Response<DiscardDeadLetterResponse>, Status> {
        require_operator(&request)?;
        let id = &request.get_ref().id;
        found(id, dead_letters::discard(&self.0.store, id).await, DiscardDeadLetterResponse {})
    }
}

impl Service {
    /// What the account's holder says; with no holder, what this gateway knows.
    async fn status(&self, settings: &Settings<'_>) -> Result<AccountStatus, StoreError> {
        let (hub, name) = (&self.0, settings.name());
        let own = hub.accounts.get(settings.platform.name(), settings.id).map(|it| it.status.borrow().clone());
        let status = published_status(&hub.store, &name).await?.or(own).unwrap_or_else(|| AccountStatus {
            channel: settings.platform.to_string(),
            account_id: settings.id.to_owned(),
            state: if settings.common.is_enabled() { AccountState::Connecting } else { AccountState::Disabled }.into(),
            ..AccountStatus::default()
        });
        Ok(AccountStatus { waiting_conversations: hub.store.queue_depth(Queue::OUTBOX, &name).await?, ..status })
    }
}

fn page(size: u32, token: &str) -> Result<(usize, Option<u64>), Status> {
    let size = if size == 0 { MAX_PAGE } else { size.min(MAX_PAGE) };
    let position = (!token.is_empty()).then(|| token.parse()).transpose();
    Ok((size as usize, position.map_err(|_| Status::invalid_argument("page_token is not one that a page gave"))?))
}

fn found<T>(id: &str, existed: Result<bool, StoreError>, response: T) -> Result<Response<T>, Status> {
    if existed.map_err(store_status)? {
        return Ok(Response::new(response));
    }
    Err(Status::not_found(format!("no dead letter has the id `{id}`: `guildhall channels dead-letters` lists them")))
}
